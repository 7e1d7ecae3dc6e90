//! `EXPLAIN`, in PostgreSQL's layout and, where there is a match, with its names for the nodes.

mod describe;
mod text;

use std::fmt::Write;
use std::time::Duration;

use serde_json::{Map, Value as Json, json};
use spatedb_planner::{Estimate, Plan};

use crate::run::Counters;
use crate::{Execution, Host};
pub(crate) use text::standalone_text;

/// Puts costs on PostgreSQL's scale, where handling a row costs about this much: `postgres_fdw` reads them.
const COST_PER_ROW: f64 = 0.02;
/// Plans do not estimate the width of their rows.
const ROW_WIDTH: u32 = 32;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum ExplainFormat {
    Text,
    Json,
}

#[derive(Clone, Copy, Debug)]
pub struct ExplainOptions {
    pub format: ExplainFormat,
    pub costs: bool,
    pub timing: bool,
    /// Times to report after the plan.
    pub planning_time: Option<Duration>,
    pub execution_time: Option<Duration>,
}

/// A node, in words.
struct Entry {
    kind: &'static str,
    /// The line that the text format gives it.
    title: String,
    /// What the title says besides its kind.
    facts: Vec<(&'static str, String)>,
    details: Vec<(&'static str, String)>,
    /// If it is a subplan or a CTE of its parent's, and not an input.
    name: Option<String>,
    estimate: Estimate,
    counters: Option<Counters>,
    children: Vec<Entry>,
}

/// The rows of `EXPLAIN`. For `ANALYZE`, pass an instrumented execution that has been run.
pub fn explain(plan: &Plan, run: Option<&Execution>, options: ExplainOptions, host: &dyn Host) -> Vec<String> {
    let root = describe::plan(plan, run, host);
    let times = [("Planning Time", options.planning_time), ("Execution Time", options.execution_time)];
    let times = times.into_iter().filter_map(|(label, time)| Some((label, milliseconds(time?, 1))));
    match options.format {
        ExplainFormat::Text => {
            let mut lines = Vec::new();
            root.write_text(0, options, &mut lines);
            lines.extend(times.map(|(label, time)| format!("{label}: {time:.3} ms")));
            lines
        }
        ExplainFormat::Json => {
            let mut top = Map::from_iter([("Plan".to_owned(), root.to_json(options))]);
            top.extend(times.map(|(label, time)| (label.to_owned(), json!(time))));
            vec![format!("{:#}", json!([top]))]
        }
    }
}

/// The mean over some loops, to the microsecond.
fn milliseconds(time: Duration, loops: u64) -> f64 {
    (time.as_secs_f64() * 1e6 / loops.max(1) as f64).round() / 1e3
}

impl Entry {
    fn costs(&self) -> [f64; 2] {
        [self.estimate.startup, self.estimate.total].map(|cost| (cost * COST_PER_ROW * 100.0).round() / 100.0)
    }

    fn write_text(&self, mut indent: usize, options: ExplainOptions, lines: &mut Vec<String>) {
        if let Some(name) = &self.name {
            lines.push(format!("{:indent$}{name}", ""));
            indent += 2;
        }
        let mut line = format!("{:indent$}{}{}", "", if indent == 0 { "" } else { "->  " }, self.title);
        if options.costs {
            let [startup, total] = self.costs();
            let _ = write!(line, "  (cost={startup:.2}..{total:.2} rows={:.0} width={ROW_WIDTH})", self.estimate.rows);
        }
        match self.counters {
            None => {}
            Some(Counters { loops: 0, .. }) => line.push_str(" (never executed)"),
            Some(Counters { loops, rows, startup, total }) => {
                line.push_str(" (actual ");
                if options.timing {
                    let _ =
                        write!(line, "time={:.3}..{:.3} ", milliseconds(startup, loops), milliseconds(total, loops));
                }
                let _ = write!(line, "rows={:.2} loops={loops})", rows as f64 / loops as f64);
            }
        }
        lines.push(line);
        indent += if indent == 0 { 2 } else { 6 };
        lines.extend(self.details.iter().map(|(label, text)| format!("{:indent$}{label}: {text}", "")));
        self.children.iter().for_each(|child| child.write_text(indent, options, lines));
    }

    fn to_json(&self, options: ExplainOptions) -> Json {
        let mut fields = vec![("Node Type", json!(self.kind))];
        fields.extend(self.name.iter().map(|name| ("Subplan Name", json!(name))));
        fields.extend(self.facts.iter().chain(&self.details).map(|(label, text)| (*label, json!(text))));
        if options.costs {
            let [startup, total] = self.costs();
            fields.extend([("Startup Cost", json!(startup)), ("Total Cost", json!(total))]);
            fields.extend([("Plan Rows", json!(self.estimate.rows.round() as u64)), ("Plan Width", json!(ROW_WIDTH))]);
        }
        if let Some(Counters { loops, rows, startup, total }) = self.counters {
            if options.timing {
                fields.push(("Actual Startup Time", json!(milliseconds(startup, loops))));
                fields.push(("Actual Total Time", json!(milliseconds(total, loops))));
            }
            fields.extend([("Actual Rows", json!(rows as f64 / loops.max(1) as f64)), ("Actual Loops", json!(loops))]);
        }
        if !self.children.is_empty() {
            fields.push(("Plans", self.children.iter().map(|child| child.to_json(options)).collect()));
        }
        fields.into_iter().collect()
    }
}
