//! Puts each node of a plan into words.

use std::collections::{BTreeMap, BTreeSet};

use spatedb_parser::quote_ident;
use spatedb_planner::{
    Access, GroupMethod, Join, JoinKind, JoinMethod, Node, NodeKind, Plan, Rows, Scan, SubplanKind, Write, WriteAction,
};
use spatedb_query::{Aggregate, ColumnRef, Expr, ExprKind, Grouping, SetOperator, SortExpr, SourceId};

use super::Entry;
use super::text::Printer;
use crate::{Execution, Host};

/// A computed column is shown as its expression, unless that is longer than this.
const MAX_INLINED_BYTES: usize = 200;

/// Describes a node's inputs before the node, and so knows the names of their columns by then.
struct Describer<'a> {
    plan: &'a Plan,
    run: Option<&'a Execution>,
    host: &'a dyn Host,
    /// Each source's name, if it has one, and those of its columns.
    sources: BTreeMap<SourceId, (Option<String>, Vec<String>)>,
    ctes: BTreeMap<SourceId, String>,
    /// In the order they were met, which numbers them.
    subplans: Vec<SourceId>,
}

pub(super) fn plan(plan: &Plan, run: Option<&Execution>, host: &dyn Host) -> Entry {
    Describer { plan, run, host, sources: BTreeMap::new(), ctes: BTreeMap::new(), subplans: Vec::new() }
        .rows(&plan.rows)
}

impl Entry {
    fn retitled(mut self, kind: &'static str) -> Self {
        (self.kind, self.title) = (kind, kind.to_owned());
        self
    }

    fn on(mut self, label: &'static str, name: &str, alias: Option<&String>) -> Self {
        self.title = format!("{} on {}", self.title, quote_ident(name));
        if let Some(alias) = alias.filter(|alias| *alias != name) {
            self.title = format!("{} {}", self.title, quote_ident(alias));
        }
        self.facts.extend([(label, name.to_owned()), ("Alias", alias.map_or(name, String::as_str).to_owned())]);
        self
    }
}

impl Describer<'_> {
    fn rows(&mut self, rows: &Rows) -> Entry {
        let mut entry = self.node(&rows.node);
        self.attach_subplans(&mut entry, &rows.outputs);
        entry
    }

    fn entry<'n>(&mut self, node: &Node, kind: &'static str, inputs: impl IntoIterator<Item = &'n Node>) -> Entry {
        Entry {
            kind,
            title: kind.to_owned(),
            facts: Vec::new(),
            details: Vec::new(),
            name: None,
            estimate: node.estimate,
            counters: self.run.map(|run| run.counters(node)),
            children: inputs.into_iter().map(|input| self.node(input)).collect(),
        }
    }

    fn node(&mut self, node: &Node) -> Entry {
        match &*node.kind {
            NodeKind::Unit => self.entry(node, "Result", []),
            NodeKind::Scan(scan) => self.scan(node, scan),
            NodeKind::Values { .. } => self.entry(node, "Values Scan", []).on("Relation Name", "*VALUES*", None),
            NodeKind::Functions { functions, .. } => {
                let entry = self.entry(node, "Function Scan", []);
                self.listing(entry, "Function Call", functions.iter().map(|function| &function.expr))
            }
            NodeKind::CteScan { cte, recursive, .. } => {
                let entry = self.entry(node, if *recursive { "WorkTable Scan" } else { "CTE Scan" }, []);
                entry.on("CTE Name", self.ctes.get(cte).map_or("", String::as_str), None)
            }
            NodeKind::Filter { input, conditions } => {
                let entry = Entry {
                    estimate: node.estimate,
                    counters: self.run.map(|run| run.counters(node)),
                    ..self.node(input)
                };
                self.condition(entry, "Filter", conditions, None)
            }
            NodeKind::Gate { input, conditions } => {
                let entry = self.entry(node, "Result", [input]);
                self.condition(entry, "One-Time Filter", conditions, None)
            }
            NodeKind::Project { source, input } => self.defining(*source, input),
            NodeKind::Expand { source, input, calls } => {
                let entry = self.entry(node, "ProjectSet", [input]);
                self.define(*source, calls);
                entry
            }
            NodeKind::Join(join) => self.join(node, join),
            NodeKind::Materialize { input } => self.entry(node, "Materialize", [input]),
            NodeKind::Aggregate { input, grouping, method: GroupMethod::Hash } => self.aggregate(node, input, grouping),
            NodeKind::Aggregate { input, grouping, .. } => {
                self.aggregate(node, input, grouping).retitled("GroupAggregate")
            }
            NodeKind::Window { input, .. } => self.entry(node, "WindowAgg", [input]),
            NodeKind::Sort { input, keys, presorted } => {
                let mut entry = self.entry(node, if *presorted == 0 { "Sort" } else { "Incremental Sort" }, [input]);
                self.attach_subplans(&mut entry, keys.iter().map(|key| &key.expr));
                entry
                    .details
                    .push(("Sort Key", keys.iter().map(|key| self.sort_key(key)).collect::<Vec<_>>().join(", ")));
                entry
            }
            NodeKind::Distinct { input, keys, method: GroupMethod::Hash } => {
                let entry = self.entry(node, "HashAggregate", [input]);
                self.listing(entry, "Group Key", keys)
            }
            NodeKind::Distinct { input, .. } => self.entry(node, "Unique", [input]),
            NodeKind::Limit { input, .. } => self.entry(node, "Limit", [input]),
            NodeKind::Append { source, inputs } => {
                let children = inputs.iter().map(|input| self.rows(input)).collect();
                inputs.iter().take(1).for_each(|first| self.define(*source, &first.outputs));
                Entry { children, ..self.entry(node, "Append", []) }
            }
            NodeKind::Compare { input, operator, all, .. } => {
                let operator = if *operator == SetOperator::Intersect { "Intersect" } else { "Except" };
                Entry {
                    title: format!("SetOp {operator}{}", if *all { " All" } else { "" }),
                    ..self.entry(node, "SetOp", [input])
                }
            }
            NodeKind::Recursive(union) => self.entry(node, "Recursive Union", [&union.base.node, &union.step.node]),
            NodeKind::With { ctes, input } => {
                self.ctes.extend(ctes.iter().map(|cte| (cte.id, cte.name.clone())));
                let described: Vec<_> = ctes
                    .iter()
                    .map(|cte| Entry { name: Some(format!("CTE {}", cte.name)), ..self.rows(&cte.rows) })
                    .collect();
                let mut entry = self.node(input);
                entry.children.splice(..0, described);
                entry
            }
            NodeKind::Lock { input, .. } => self.entry(node, "LockRows", [input]),
            NodeKind::Write(write) => self.write(node, write),
        }
    }

    fn defining(&mut self, source: SourceId, rows: &Rows) -> Entry {
        let entry = self.rows(rows);
        self.define(source, &rows.outputs);
        entry
    }

    fn define(&mut self, source: SourceId, columns: &[Expr]) {
        let names = columns.iter().map(|column| self.text(column, None));
        let names = names.map(|name| if name.len() > MAX_INLINED_BYTES { "(...)".to_owned() } else { name }).collect();
        self.sources.insert(source, (None, names));
    }

    fn scan(&mut self, node: &Node, scan: &Scan) -> Entry {
        let Scan { source, relation, alias, access, filter } = scan;
        let columns = relation.columns.iter().map(|column| quote_ident(&column.name).to_string()).collect();
        self.sources
            .insert(*source, (Some(quote_ident(alias.as_ref().unwrap_or(&relation.name)).to_string()), columns));
        let mut entry =
            self.entry(node, if matches!(access, Access::Address(_)) { "Tid Scan" } else { "Seq Scan" }, []);
        if let Access::Index(access) = access {
            entry = self.condition(entry.retitled("Index Scan"), "Index Cond", &access.conditions, Some(*source));
            let (name, direction) = (&access.index.name, if access.backward { " Backward" } else { "" });
            entry.title = format!("Index Scan{direction} using {}", quote_ident(name));
            entry.facts.push(("Index Name", name.clone()));
        }
        if let Access::AnyIndex(ranges) = access {
            entry = entry.retitled("Multi-Index Scan");
            for (term, access) in ranges {
                entry.details.push((
                    "Index",
                    format!("{} for {}", quote_ident(&access.index.name), self.text(term, Some(*source))),
                ));
            }
        }
        self.condition(entry.on("Relation Name", &relation.name, alias.as_ref()), "Filter", filter, Some(*source))
    }

    fn join(&mut self, node: &Node, join: &Join) -> Entry {
        let mut entry = self.entry(node, "Nested Loop", [&join.outer, &join.inner]);
        if let JoinMethod::Hash(keys) = &join.method {
            entry = entry.retitled("Hash Join");
            self.attach_subplans(&mut entry, keys.iter().flat_map(|(outer, inner)| [outer, inner]));
            let terms =
                keys.iter().map(|(outer, inner)| format!("({} = {})", self.text(outer, None), self.text(inner, None)));
            entry.details.extend(conjunction(terms.collect()).map(|text| ("Hash Cond", text)));
        }
        let kind = match join.kind {
            JoinKind::RightSemi => "Right Semi".to_owned(),
            JoinKind::RightAnti => "Right Anti".to_owned(),
            kind => format!("{kind:?}"),
        };
        if join.kind != JoinKind::Inner {
            entry.title = format!("{} {kind} Join", entry.kind.trim_end_matches(" Join"));
        }
        entry.facts.push(("Join Type", kind));
        self.condition(entry, "Join Filter", &join.conditions, None)
    }

    fn aggregate(&mut self, node: &Node, input: &Node, grouping: &Grouping) -> Entry {
        let entry = self.entry(node, if grouping.keys.is_empty() { "Aggregate" } else { "HashAggregate" }, [input]);
        let mut entry = self.listing(entry, "Group Key", &grouping.keys);
        self.define(grouping.key_source, &grouping.keys);
        let mut names = Vec::new();
        for aggregate in &grouping.aggregates {
            names.push(match aggregate {
                Aggregate::Call(call) => {
                    self.attach_subplans(&mut entry, call.args.iter().chain(&call.filter));
                    let args = if call.args.is_empty() { "*".to_owned() } else { self.list(&call.args) };
                    format!("{}({}{args})", call.function.name, if call.distinct { "DISTINCT " } else { "" })
                }
                Aggregate::Grouping(keys) => {
                    format!("GROUPING({})", self.list(keys.iter().map(|&key| &grouping.keys[key])))
                }
            });
        }
        self.sources.insert(grouping.aggregate_source, (None, names));
        entry
    }

    fn write(&mut self, node: &Node, write: &Write) -> Entry {
        let mut entry = self.entry(node, "ModifyTable", [&write.input]);
        let (operation, assignments) = match &write.action {
            WriteAction::Insert { values, on_conflict } => {
                let resolution =
                    on_conflict.as_ref().map(|clause| if clause.update.is_some() { "UPDATE" } else { "NOTHING" });
                entry.details.extend(resolution.map(|resolution| ("Conflict Resolution", resolution.to_owned())));
                ("Insert", values.as_slice())
            }
            WriteAction::Update(set) => ("Update", set.as_slice()),
            WriteAction::Delete => ("Delete", [].as_slice()),
            WriteAction::Merge { .. } => ("Merge", [].as_slice()),
        };
        self.attach_subplans(&mut entry, assignments.iter().map(|assignment| &assignment.value));
        entry.title = operation.to_owned();
        entry.facts.push(("Operation", operation.to_owned()));
        entry.on("Relation Name", &write.relation.name, write.alias.as_ref())
    }

    /// Adds the subplans that the expressions use, unless they have been shown already.
    fn attach_subplans<'e>(&mut self, entry: &mut Entry, exprs: impl IntoIterator<Item = &'e Expr>) {
        let used: BTreeSet<SourceId> = exprs.into_iter().flat_map(Expr::free_sources).collect();
        for (id, subplan) in used.into_iter().rev().filter_map(|id| self.plan.subplans.get_key_value(&id)) {
            if !self.subplans.contains(id) {
                self.subplans.push(*id);
                let name = Some(format!("SubPlan {}", self.subplans.len()));
                entry.children.push(Entry { name, ..self.rows(&subplan.rows) });
            }
        }
    }

    fn condition(&mut self, mut entry: Entry, label: &'static str, terms: &[Expr], own: Option<SourceId>) -> Entry {
        self.attach_subplans(&mut entry, terms);
        entry
            .details
            .extend(conjunction(terms.iter().map(|term| self.text(term, own)).collect()).map(|text| (label, text)));
        entry
    }

    fn listing<'e>(
        &mut self,
        mut entry: Entry,
        label: &'static str,
        exprs: impl IntoIterator<Item = &'e Expr> + Clone,
    ) -> Entry {
        self.attach_subplans(&mut entry, exprs.clone());
        entry.details.extend(Some((label, self.list(exprs))).filter(|(_, text)| !text.is_empty()));
        entry
    }

    fn list<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>) -> String {
        Printer { host: self.host, column: &|column| self.column(column, None) }.list(exprs, ", ")
    }

    fn sort_key(&self, key: &SortExpr) -> String {
        let order = match (key.descending, key.nulls_first) {
            (false, false) => "",
            (false, true) => " NULLS FIRST",
            (true, true) => " DESC",
            (true, false) => " DESC NULLS LAST",
        };
        self.text(&key.expr, None) + order
    }

    /// The columns of `own` go without their table's name.
    fn text(&self, expr: &Expr, own: Option<SourceId>) -> String {
        Printer { host: self.host, column: &|column| self.column(column, own) }.expr(expr)
    }

    fn column(&self, expr: &Expr, own: Option<SourceId>) -> String {
        let (source, name) = match expr.kind {
            ExprKind::System(source, column) => (source, column.name().to_owned()),
            ExprKind::Column(ColumnRef { source, index }) => {
                if let Some(position) = self.subplans.iter().position(|&id| id == source) {
                    let is_hashed = matches!(self.plan.subplans[&source].kind, SubplanKind::Hashed(_));
                    return format!("({}SubPlan {})", if is_hashed { "hashed " } else { "" }, position + 1);
                }
                let known = self.sources.get(&source).and_then(|(_, columns)| columns.get(usize::from(index)));
                (source, known.cloned().unwrap_or_else(|| format!("column{}", u32::from(index) + 1)))
            }
            _ => return "?".to_owned(),
        };
        match self.sources.get(&source) {
            Some((Some(table), _)) if own != Some(source) => format!("{table}.{name}"),
            _ => name,
        }
    }
}

fn conjunction(mut terms: Vec<String>) -> Option<String> {
    if terms.len() > 1 { Some(format!("({})", terms.join(" AND "))) } else { terms.pop() }
}
