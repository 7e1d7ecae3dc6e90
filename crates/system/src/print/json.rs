//! The standard's JSON constructors and queries, which are calls with their clauses as arguments.

use spatedb_query::ExprKind;
use spatedb_query::logic::constant;
use spatedb_types::{Value, takes_json_containers};

use super::*;

impl<'a> Printer<'a> {
    pub(super) fn json_syntax(&mut self, name: &str, args: &'a [Expr]) -> bool {
        let Some((ty, shape)) = name.strip_prefix("spatedb_").and_then(|rest| rest.split_once('_')) else {
            return false;
        };
        match (shape, args) {
            ("object", [skips_nulls, unique, members @ ..]) => {
                self.push("JSON_OBJECT(").list(members.chunks(2), |p, pair| {
                    p.expr(&pair[0]);
                    p.push(" : ").expr(&pair[1]);
                });
                self.push_if(is_set(skips_nulls), " ABSENT ON NULL").push_if(is_set(unique), " WITH UNIQUE KEYS");
            }
            ("array", [skips_nulls, items @ ..]) => {
                self.push("JSON_ARRAY(").exprs(items);
                self.push_if(!is_set(skips_nulls), " NULL ON NULL");
            }
            ("exists" | "value" | "query" | "column", [_, _, _, _, _, _, _, _, ..]) => {
                self.json_query(shape, args);
                return true;
            }
            _ => return false,
        }
        self.push(&format!(" RETURNING {ty})"));
        true
    }

    fn json_query(&mut self, function: &str, args: &'a [Expr]) {
        let [document, path, wrapper, omit_quotes, fail_on_empty, on_empty, fail_on_error, on_error, variables @ ..] =
            args
        else {
            return;
        };
        let is_query = function == "query" || (function == "column" && takes_json_containers(on_error.ty));
        let is_test = function == "exists";
        self.push(if is_query {
            "JSON_QUERY("
        } else if is_test {
            "JSON_EXISTS("
        } else {
            "JSON_VALUE("
        })
        .expr(document);
        self.push(", ").expr(path);
        self.push_if(!variables.is_empty(), " PASSING ").list(variables.as_chunks().0, |p, [name, value]| {
            p.expr(value);
            p.push(" AS ").name(word(name));
        });
        if is_test {
            self.push(match constant(on_error) {
                _ if is_set(fail_on_error) => " ERROR ON ERROR)",
                Some(Value::Bool(true)) => " TRUE ON ERROR)",
                Some(Value::Bool(false)) => ")",
                _ => " UNKNOWN ON ERROR)",
            });
            return;
        }
        let ty = self.scope.full_type_name(on_error.ty);
        self.push(" RETURNING ").push(&ty);
        if is_query {
            self.push_if(word(wrapper) != "WITHOUT", " WITH").push(" ").push(word(wrapper)).push(" WRAPPER");
            self.push(if is_set(omit_quotes) { " OMIT QUOTES" } else { " KEEP QUOTES" });
        }
        for (fails, value, occasion) in [(fail_on_empty, on_empty, " ON EMPTY"), (fail_on_error, on_error, " ON ERROR")]
        {
            if is_set(fails) {
                self.push(" ERROR").push(occasion);
            } else if !is_null(value) {
                self.push(" DEFAULT ").expr(value);
                self.push(occasion);
            }
        }
        self.push(")");
    }
}

pub(super) fn is_set(flag: &Expr) -> bool {
    matches!(flag.kind, ExprKind::Const(Value::Bool(true)))
}

fn word(argument: &Expr) -> &str {
    constant(argument).and_then(Value::as_str).unwrap_or_default()
}

fn is_null(value: &Expr) -> bool {
    match &value.kind {
        ExprKind::Cast(cast) => is_null(&cast.arg),
        kind => matches!(kind, ExprKind::Const(Value::Null)),
    }
}
