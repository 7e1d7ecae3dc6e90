//! Choosing among the overloads of a function or an operator.

use super::polymorphic::Bindings;
use super::{Call, Resolved, Unresolved, is_implicit, is_unknown};
use crate::{Category, FunctionId, Kind, Signature, Type, registry};

/// A signature laid against the arguments of a call.
struct Candidate<'a> {
    index: usize,
    signature: &'a Signature,
    /// For each argument, the parameter that it goes to, and the type that is wanted there.
    positions: Vec<usize>,
    types: Vec<Type>,
    /// Whether a variadic parameter was expanded.
    expanded: bool,
}

/// Chooses among the overloads of a function. Of two with the same parameters, the earlier wins.
pub fn function(signatures: &[&Signature], call: Call) -> Result<Resolved, Unresolved> {
    let mut candidates: Vec<Candidate> = Vec::new();
    for candidate in
        signatures.iter().enumerate().filter_map(|(index, signature)| Candidate::new(index, signature, call))
    {
        match candidates.iter_mut().find(|earlier| earlier.takes_exactly(&candidate.types)) {
            Some(earlier) if earlier.expanded && !candidate.expanded => *earlier = candidate,
            Some(earlier) if earlier.hides(&candidate) => {}
            _ => candidates.push(candidate),
        }
    }
    if candidates.iter().any(|candidate| candidate.takes_exactly(call.types)) {
        candidates.retain(|candidate| candidate.takes_exactly(call.types));
    }
    choose(candidates, call.types)
}

/// Chooses the operator for one operand or two.
pub fn operator(symbol: &str, operands: &[Type]) -> Result<(FunctionId, Resolved), Unresolved> {
    let functions = registry().operators(symbol);
    // An operator whose function is variadic takes the array itself.
    let call = Call { types: operands, names: &[], variadic: true };
    let candidate = |index: usize| Candidate::new(index, &functions[index].get().signature, call);
    let taking = |types: &[Type]| {
        let oids = || types.iter().map(|ty| ty.oid());
        functions.iter().position(|function| function.signature.parameters.iter().map(|p| p.ty.oid()).eq(oids()))
    };
    // An unknown operand is first taken to be of the other's type.
    let exact = match *operands {
        [unknown, ty] | [ty, unknown] if is_unknown(unknown) => taking(&[ty; 2]).or_else(|| taking(&[ty.base(); 2])),
        _ => taking(operands),
    };
    let resolved = match exact.and_then(candidate) {
        Some(exact) => exact.resolve(operands),
        None => choose((0..functions.len()).filter_map(candidate).collect(), operands),
    }?;
    Ok((functions[resolved.index], resolved))
}

/// The steps of "Type Conversion" in PostgreSQL's manual.
fn choose(mut candidates: Vec<Candidate>, actual: &[Type]) -> Result<Resolved, Unresolved> {
    candidates.retain(|candidate| candidate.accepts(actual));
    let bases: Vec<Type> = actual.iter().map(|ty| ty.base()).collect();
    keep_best(&mut candidates, &bases, |given, wanted| given.is(wanted));
    keep_best(&mut candidates, &bases, |given, wanted| {
        given.is(wanted) || (wanted.is_preferred() && wanted.category() == given.category())
    });
    if candidates.len() > 1 {
        narrow_by_unknowns(&mut candidates, &bases);
    }
    match candidates.len() {
        0 => Err(Unresolved::NotFound),
        1 => candidates.remove(0).resolve(actual),
        _ => Err(Unresolved::Ambiguous),
    }
}

/// Keeps the candidates that are `good` at the most arguments of known type.
fn keep_best(candidates: &mut Vec<Candidate>, actual: &[Type], good: fn(Type, Type) -> bool) {
    let score = |candidate: &Candidate| {
        actual
            .iter()
            .zip(&candidate.types)
            .filter(|&(&given, &wanted)| !is_unknown(given) && good(given, wanted))
            .count()
    };
    let best = candidates.iter().map(score).max();
    candidates.retain(|candidate| Some(score(candidate)) == best);
}

fn narrow_by_unknowns(candidates: &mut Vec<Candidate>, actual: &[Type]) {
    let unknowns = (0..actual.len()).filter(|&position| is_unknown(actual[position]));
    let guesses: Option<Vec<_>> = unknowns.map(|position| Some((position, guess(candidates, position)?))).collect();
    let suits = |candidate: &Candidate| {
        guesses.iter().flatten().all(|&(position, (category, preferred))| {
            let ty = candidate.types[position];
            ty.category() == category && (ty.is_preferred() || !preferred)
        })
    };
    if candidates.iter().any(suits) {
        candidates.retain(suits);
    }
    let mut known = actual.iter().filter(|&&ty| !is_unknown(ty));
    if let Some(&first) = known.next()
        && known.all(|ty| ty.is(first))
    {
        let assumed = vec![first; actual.len()];
        if candidates.iter().filter(|candidate| candidate.accepts(&assumed)).count() == 1 {
            candidates.retain(|candidate| candidate.accepts(&assumed));
        }
    }
}

/// The category for an unknown argument, and whether some candidate takes that category's preferred type.
fn guess(candidates: &[Candidate], position: usize) -> Option<(Category, bool)> {
    let types = || candidates.iter().map(|candidate| candidate.types[position]);
    let first = types().next()?.category();
    let category = if types().any(|ty| ty.category() == Category::String) {
        Category::String
    } else {
        types().all(|ty| ty.category() == first).then_some(first)?
    };
    Some((category, types().any(|ty| ty.category() == category && ty.is_preferred())))
}

impl<'a> Candidate<'a> {
    fn new(index: usize, signature: &'a Signature, call: Call) -> Option<Self> {
        let parameters = &signature.parameters;
        let expanded = signature.variadic && !call.variadic && call.types.len() >= parameters.len();
        if (expanded && !call.names.is_empty()) || (!expanded && call.types.len() > parameters.len()) {
            return None;
        }
        let positional = call.types.len().checked_sub(call.names.len())?;
        let mut positions: Vec<usize> = (0..positional).map(|position| position.min(parameters.len() - 1)).collect();
        for &name in call.names {
            let position = parameters.iter().position(|parameter| parameter.name.as_deref() == Some(name));
            positions.push(position.filter(|position| !positions.contains(position))?);
        }
        if (0..parameters.len())
            .any(|position| !positions.contains(&position) && parameters[position].default.is_none())
        {
            return None;
        }
        let wanted = |&position: &usize| match parameters[position].ty {
            ty if expanded && position == parameters.len() - 1 => variadic_element(ty),
            ty => ty,
        };
        Some(Self { index, signature, types: positions.iter().map(wanted).collect(), positions, expanded })
    }

    fn takes_exactly(&self, types: &[Type]) -> bool {
        self.types.iter().zip(types).all(|(a, b)| a.is(*b))
    }

    /// Whether it stands in for a later candidate that takes the same types, rather than making the call ambiguous.
    fn hides(&self, later: &Candidate) -> bool {
        (later.expanded && !self.expanded) || self.signature.parameters.len() == later.signature.parameters.len()
    }

    fn accepts(&self, actual: &[Type]) -> bool {
        let open = |ty: Type| ty.kind() == Kind::Any || ty.kind().is_polymorphic();
        actual.iter().zip(&self.types).all(|(&given, &wanted)| open(wanted) || is_implicit(given, wanted))
            && Bindings::new(&self.types, actual).is_some()
    }

    fn resolve(self, actual: &[Type]) -> Result<Resolved, Unresolved> {
        let bindings = Bindings::new(&self.types, actual).ok_or(Unresolved::NotFound)?;
        let concrete = |ty| bindings.substitute(ty).map_err(Unresolved::Invalid);
        let argument = |(&wanted, &given): (&Type, &Type)| match wanted.kind() {
            Kind::Any => Ok(given),
            Kind::Record if !is_unknown(given) => Ok(given),
            _ => concrete(wanted),
        };
        let packed = self.signature.parameters.last().filter(|last| self.expanded && last.ty.kind() != Kind::Any);
        Ok(Resolved {
            index: self.index,
            types: self.types.iter().zip(actual).map(argument).collect::<Result<_, _>>()?,
            pack: packed.map(|last| concrete(last.ty)).transpose()?,
            result: concrete(self.signature.result)?,
            columns: self.signature.columns.iter().map(|column| concrete(column.ty)).collect::<Result<_, _>>()?,
            positions: self.positions,
        })
    }
}

fn variadic_element(parameter: Type) -> Type {
    match parameter.kind() {
        Kind::AnyArray => Type::ANYELEMENT,
        Kind::AnyCompatibleArray => Type::ANYCOMPATIBLE,
        _ => parameter.element().unwrap_or(parameter),
    }
}
