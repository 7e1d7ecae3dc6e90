//! Rust's `postgres`: binary values only, its lookup of unknown types, binary COPY, portals and nested transactions.

use postgres::binary_copy::BinaryCopyInWriter;
use postgres::error::SqlState;
use postgres::types::{Kind, Type};
use postgres::{Client, Error, NoTls};

fn main() -> Result<(), Error> {
    let mut db = Client::connect(&std::env::args().nth(1).expect("a connection string"), NoTls)?;
    db.batch_execute(
        "CREATE TYPE tide AS ENUM ('ebb', 'flood'); CREATE TYPE gauge AS (name text, state tide);
         CREATE TABLE level (id int8 PRIMARY KEY, metres float8[], at gauge)",
    )?;

    let described = db.prepare("SELECT at FROM level WHERE id = $1")?;
    assert_eq!(described.params(), [Type::INT8]);
    let Kind::Composite(fields) = described.columns()[0].type_().kind() else { panic!("a gauge is no composite") };
    assert_eq!(fields[1].type_().kind(), &Kind::Enum(vec!["ebb".into(), "flood".into()]));

    let copy = db.copy_in("COPY level (id, metres) FROM STDIN BINARY")?;
    let mut writer = BinaryCopyInWriter::new(copy, &[Type::INT8, Type::FLOAT8_ARRAY]);
    (0..1000_i64).try_for_each(|id| writer.write(&[&id, &vec![Some(0.5), None]]))?;
    assert_eq!(writer.finish()?, 1000);

    let mut outer = db.transaction()?;
    let refusal = outer.transaction()?.execute("INSERT INTO level VALUES ($1)", &[&7_i64]).unwrap_err();
    assert_eq!(refusal.code(), Some(&SqlState::UNIQUE_VIOLATION));
    let portal = outer.bind("SELECT metres FROM level WHERE id >= $1", &[&850_i64])?;
    for expected in [100, 50, 0] {
        let rows = outer.query_portal(&portal, 100)?;
        assert_eq!(rows.len(), expected);
        assert!(rows.iter().all(|row| row.get::<_, Vec<Option<f64>>>(0) == [Some(0.5), None]));
    }
    outer.commit()
}
