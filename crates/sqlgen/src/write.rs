//! Tables, and statements that change them.

use crate::{COLUMNS, Column, Generator, TABLES, table_columns};

impl Generator {
    pub fn create_table(&mut self, name: &str, rows: usize) -> Vec<String> {
        let values = self.list(rows, |this, id| this.row(id));
        let mut script = vec![
            format!("create table {name} (id int primary key, a int, b int8, n numeric(9, 1), s text, d date, f bool)"),
            format!("insert into {name} values {values}"),
        ];
        for _ in 0..3 {
            let width = self.rng.usize(1..3);
            let keys = self.list(width, |this, _| format!("{}{}", this.pick(&COLUMNS).0, this.direction()));
            let predicate = self.pick(&["", "", "", " where a > 2", " where f"]);
            script.push(format!("create index on {name} ({keys}){predicate}"));
        }
        script
    }

    fn row(&mut self, id: usize) -> String {
        format!("({id}, {})", self.list(COLUMNS.len() - 1, |this, index| this.constant(COLUMNS[index + 1].1)))
    }

    /// A change, a look at what it did, and its undoing, so that the tables stay small.
    pub fn write(&mut self) -> [String; 4] {
        let (table, own) = (self.pick(&TABLES).0, table_columns("r0"));
        let change = match self.rng.usize(..5) {
            0 => format!("update {table} r0 set {} where {}", self.assignment(&own), self.filter(&own, &[])),
            1 => format!("delete from {table} r0 where {}", self.filter(&own, &[])),
            2 => {
                let (using, columns) = self.source(&[]);
                format!("delete from {table} r0 using {using} where {}", self.filter(&own, &columns))
            }
            3 => {
                let rows = self.list(3, |this, index| this.row(index * 7));
                let scope = [own, table_columns("excluded")].concat();
                // A subquery here could or could not see the statement's earlier rows.
                self.tables_left = 0;
                let (assignment, filter) = (self.assignment(&scope), self.condition(&scope, 1));
                format!(
                    "insert into {table} as r0 values {rows} on conflict (id) do update set {assignment} where {filter}"
                )
            }
            _ => self.merge(table, &[own, table_columns("m")].concat()),
        };
        ["begin".to_owned(), change + " returning r0.*", format!("table {table}"), "rollback".to_owned()]
    }

    fn merge(&mut self, table: &str, scope: &[Column]) -> String {
        let (source, condition, assignment) = (self.pick(&TABLES).0, self.condition(scope, 1), self.assignment(scope));
        format!(
            "merge into {table} r0 using {source} m on r0.id = m.id + 2 when matched and {condition} then delete \
             when matched then update set {assignment} when not matched then insert (id, s) values (m.id + 100, m.s)"
        )
    }

    fn assignment(&mut self, scope: &[Column]) -> String {
        let (name, ty) = self.pick(&COLUMNS[1..]);
        format!("{name} = {}", self.expr(ty, scope, 2))
    }
}
