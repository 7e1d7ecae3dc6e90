//! Domains, enums and arrays.

use super::{Desk, NEEDS_A_FLAG};

#[test]
fn a_domain_is_read_as_what_is_under_it() {
    let mut desk = Desk::new();
    desk.client.run("CREATE DOMAIN day AS date DEFAULT '2000-01-01'; CREATE DOMAIN due AS day");
    desk.define("id int, d due, ds due[]");
    desk.load("{\"id\":1,\"d\":\"03/04/2025\",\"ds\":[\"03/04/2025\"]}\n{\"id\":2}\n", "--date-order dmy").is(0, &[]);
    assert_eq!(desk.rows(), ["(1,2025-04-03,{2025-04-03})", "(2,2000-01-01,)"]);
    desk.create("d\n03/04/2025\n", "--type d=due --date-order dmy").is(0, &[]);
    assert_eq!(desk.rows(), ["(2025-04-03)"]);
}

#[test]
fn elements_are_read_as_their_type() {
    let mut desk = Desk::new();
    desk.define("d date[], j jsonb[]");
    let json = r#"{"d":[["03/04/2025",null]],"j":["123","true","a\"b",123,{"k":"v"}]}"#.to_owned();
    let csv = format!("d,j\n{}", "\"{03/04/2025,NULL}\",\n".repeat(500));
    for content in [json, csv] {
        desk.load(&content, "").is(NEEDS_A_FLAG, &["\"03/04/2025\"", "--date-order"]);
        desk.load(&content, "--date-order dmy").is(0, &[]);
    }
    assert_eq!(
        desk.client.run("SELECT DISTINCT d::text FROM t ORDER BY 1"),
        ["{2025-04-03,NULL}", "{{2025-04-03,NULL}}"]
    );
    assert_eq!(
        desk.client.run("SELECT unnest(j) FROM t"),
        [r#""123""#, r#""true""#, r#""a\"b""#, "123", r#"{"k": "v"}"#]
    );
}

#[test]
fn the_decimal_mark_applies_to_elements() {
    let mut desk = Desk::new();
    let json = r#"{"n":["1,5","1.234",null,2.5],"i":["1.000"]}"#.to_owned();
    let csv = format!("n;i\n{}", "\"{\"\"1,5\"\",1.234,NULL,\"\"2,5\"\"}\";{1.000}\n".repeat(500));
    for content in [json, csv] {
        desk.define("n numeric[], i int[]");
        desk.load(content, "--decimal comma").is(0, &[]);
        assert_eq!(desk.client.run("SELECT DISTINCT n::text || i::text FROM t"), ["{1.5,1234,NULL,2.5}{1000}"]);
    }
}

#[test]
fn the_date_order_applies_to_fields() {
    let mut desk = Desk::new();
    desk.client.run("CREATE TYPE stay AS (first date, last date)");
    desk.define("id int, s stay");
    desk.load("id,s\n1,\"(03/04/2025,05/04/2025)\"\n", "--date-order dmy").is(0, &[]);
    assert_eq!(desk.client.run("SELECT s FROM t"), ["(2025-04-03,2025-04-05)"]);
}

#[test]
fn labels_and_bytes_are_kept_as_text_is() {
    let mut desk = Desk::new();
    desk.client.run("CREATE TYPE kind AS ENUM ('null', 'a', 'a ', '')");
    desk.define("k kind, s text, b bytea");
    desk.load("k,s,b\nnull,null,\"\"\n\"a \",x,\"a \"\n\"\",y,\n", "").is(0, &[]);
    assert_eq!(
        desk.client.run("SELECT quote_nullable(k), quote_nullable(s), length(b) FROM t"),
        ["'null'|'null'|0", "'a '|'x'|2", "''|'y'|"]
    );
}
