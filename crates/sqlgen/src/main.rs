//! Prints a random SQL script: `spatedb-sqlgen SEED STATEMENTS`.
//!
//! Every correct server gives the script the same transcript, whatever plans it chooses. No expression can fail, so
//! the order of evaluation does not show, and whatever depends on the order of rows sorts them completely.

mod expr;
mod query;
mod write;

use std::process::ExitCode;

use fastrand::Rng;

/// The tables all have these columns. `id` is the primary key.
const COLUMNS: [(&str, Type); 7] = [
    ("id", Type::Int),
    ("a", Type::Int),
    ("b", Type::Int),
    ("n", Type::Numeric),
    ("s", Type::Text),
    ("d", Type::Date),
    ("f", Type::Bool),
];

/// Names, and the number of rows that each starts with.
const TABLES: [(&str, usize); 3] = [("t", 14), ("u", 9), ("v", 4)];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Type {
    Int,
    Numeric,
    Text,
    Date,
    Bool,
}

/// Something that an expression may refer to.
#[derive(Clone)]
struct Column {
    sql: String,
    ty: Type,
}

struct Generator {
    rng: Rng,
    aliases: usize,
    /// How many more tables the statement may read, which bounds its cost.
    tables_left: usize,
}

impl Generator {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn one_in(&mut self, odds: usize) -> bool {
        self.rng.usize(..odds) == 0
    }

    fn any_type(&mut self) -> Type {
        self.pick(&COLUMNS).1
    }

    fn alias(&mut self) -> String {
        self.aliases += 1;
        format!("r{}", self.aliases)
    }

    fn list(&mut self, count: usize, mut item: impl FnMut(&mut Self, usize) -> String) -> String {
        (0..count).map(|index| item(self, index)).collect::<Vec<_>>().join(", ")
    }

    fn script(seed: u64, statements: usize) -> Vec<String> {
        let mut generator = Self { rng: Rng::with_seed(seed), aliases: 0, tables_left: 0 };
        let mut script: Vec<_> = TABLES.iter().flat_map(|&(name, rows)| generator.create_table(name, rows)).collect();
        for _ in 0..statements {
            (generator.aliases, generator.tables_left) = (0, 4);
            if generator.one_in(8) {
                script.extend(generator.write());
            } else {
                script.push(generator.any_query());
            }
        }
        script
    }
}

fn table_columns(alias: &str) -> Vec<Column> {
    COLUMNS.iter().map(|&(name, ty)| Column { sql: format!("{alias}.{name}"), ty }).collect()
}

fn main() -> ExitCode {
    let numbers: Result<Vec<u64>, _> = std::env::args().skip(1).map(|argument| argument.parse()).collect();
    let Ok(&[seed, statements]) = numbers.as_deref() else {
        eprintln!("usage: spatedb-sqlgen SEED STATEMENTS");
        return ExitCode::FAILURE;
    };
    println!("-- Printed by `spatedb-sqlgen {seed} {statements}`.");
    Generator::script(seed, statements as usize).iter().for_each(|statement| println!("{statement};"));
    ExitCode::SUCCESS
}

#[test]
fn the_seed_decides_the_script() {
    assert_eq!(Generator::script(1, 200), Generator::script(1, 200));
    assert_ne!(Generator::script(1, 200), Generator::script(2, 200));
}
