//! `synchronous_standby_names`: which standbys must have a commit before anyone hears of it.

use spatedb_error::{Error, Result, SqlState};
use spatedb_storage::Lsn;

use crate::protocol::StandbyName;

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Quorum {
    /// At least one.
    needed: usize,
    /// `None` stands for `*`.
    names: Vec<Option<StandbyName>>,
}

impl Quorum {
    /// Takes a name, `*`, or `ANY n (name, ...)`. Nothing at all means that no standby is needed.
    pub fn parse(setting: &str) -> Result<Option<Self>> {
        let invalid = |detail: &str| {
            let message = format!("invalid value for parameter \"synchronous_standby_names\": \"{setting}\"");
            Error::new(SqlState::INVALID_PARAMETER_VALUE, message).detail(detail)
        };
        let text = setting.trim().to_ascii_lowercase();
        if text.is_empty() {
            return Ok(None);
        }
        let (head, list) = text.strip_suffix(')').and_then(|text| text.split_once('(')).unwrap_or(("1", &text));
        let names = list.split(',').map(|name| match name.trim().trim_matches('"') {
            "*" => Ok(None),
            name => name.parse().map(Some).map_err(|_| invalid("A standby's name is letters, digits and underscores.")),
        });
        let names: Vec<_> = names.collect::<Result<_>>()?;
        let (is_any, count) = match head.split_whitespace().collect::<Vec<_>>()[..] {
            ["any", count] => (true, count),
            ["first", count] | [count] => (false, count),
            _ => return Err(invalid("Expected a name, *, or ANY n (name, ...).")),
        };
        let most = if names.contains(&None) { usize::MAX } else { names.len() };
        let needed = count.parse().ok().filter(|needed| (1..=most).contains(needed));
        let needed = needed.ok_or_else(|| invalid("The number must be from 1 to the number of names."))?;
        if !is_any && needed < names.len() {
            return Err(Error::unsupported("choosing synchronous standbys by priority").hint("Use ANY n (name, ...)."));
        }
        Ok(Some(Self { needed, names }))
    }

    pub(crate) fn includes(&self, name: &StandbyName) -> bool {
        self.names.iter().any(|listed| listed.as_ref().is_none_or(|listed| listed == name))
    }

    /// How far enough of these standbys have the log, if there are enough.
    pub(crate) fn reached<'a>(&self, standbys: impl Iterator<Item = (&'a StandbyName, Lsn)>) -> Option<Lsn> {
        let mut positions: Vec<Lsn> = standbys.filter(|(name, _)| self.includes(name)).map(|(_, at)| at).collect();
        positions.sort_unstable();
        positions.into_iter().nth_back(self.needed - 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_the_standbys_that_it_names() {
        let names = ["a", "b", "c"].map(|name| name.parse().unwrap());
        let reached = |text| Quorum::parse(text).unwrap().unwrap().reached(names.iter().zip([10, 30, 20].map(Lsn)));
        assert_eq!(reached("A"), Some(Lsn(10)));
        assert_eq!(reached("*"), Some(Lsn(30)));
        assert_eq!(reached("ANY 2 (a, \"b\", c)"), Some(Lsn(20)));
        assert_eq!(reached("FIRST 2 (a, b)"), Some(Lsn(10)));
        assert_eq!(reached("any 2 (a, d)"), None);
        assert_eq!(Quorum::parse(" "), Ok(None));
        for text in ["a, b", "any 0 (a)", "any 3 (a, b)", "any (a)", "a b", "any 1 (a", "some 1 (a)"] {
            assert!(Quorum::parse(text).is_err(), "{text}");
        }
    }
}
