//! However a table was saved, it loads the same, or the load says what is unclear.

use super::{Desk, NEEDS_A_FLAG, ORDERS, many};

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

fn respelled(text: &str, pairs: &[(&str, &str)]) -> String {
    pairs.iter().fold(text.to_owned(), |text, (old, new)| text.replace(old, new))
}

fn dated(pattern: &str) -> String {
    let days =
        [("01", "Jan", "31"), ("02", "Feb", "03"), ("02", "Feb", "14"), ("03", "Mar", "04"), ("03", "Mar", "28")];
    days.iter().fold(ORDERS.to_owned(), |text, (month, name, day)| {
        text.replace(&format!("2025-{month}-{day}"), &respelled(pattern, &[("mm", month), ("Mon", name), ("dd", day)]))
    })
}

fn variants() -> Vec<Vec<u8>> {
    let separated = |separator| ORDERS.replace(',', separator).replace(&format!("Books{separator}"), "Books,");
    let german = respelled(&separated(";"), &[(".", ","), ("1249", "1.249"), ("18000", "18.000"), ("1200", "1.200")]);
    let texts = [
        format!("\u{feff}{ORDERS}"),
        ORDERS.replace('\n', "\r\n"),
        ORDERS.replace('\n', "\r"),
        ORDERS.replace('\n', "\r\r\n"),
        ORDERS.replace('\n', ",\n"),
        ORDERS.replace('\n', "\n\n") + ",,,,,,,\n \n\x1a",
        separated("\t"),
        separated("|"),
        separated(", "),
        format!("sep=;\n{}", separated(";")),
        respelled(&german, &[("true", "WAHR"), ("false", "FALSCH")]),
        german.replace('.', "\u{a0}"),
        format!("Orders, first quarter\n\n{ORDERS}"),
        format!("Orders,,,,,,,\nPrinted:,2025-04-01,,,,,,\nWho,,,What,,,How much,,\n{ORDERS}"),
        format!("# Exported 2025-04-01\n{ORDERS}{}\n", ORDERS.lines().next().unwrap()),
        respelled(ORDERS, &[("order_id", "ORDER ID"), ("customer_name", " Customer  Name"), ("zip", "Zip ")]),
        respelled(ORDERS, &[("1249.50", "\"1,249.50\""), ("1200", "\"1,200\""), ("-87.25", "(87.25)")]),
        respelled(ORDERS, &[("true", "Yes"), ("false", "NO"), (",,", ",NULL,"), ("\"\"Corner\"\"", "\\\"Corner\\\"")]),
        dated("dd/mm/2025"),
        dated("mm/dd/2025"),
        dated("dd.mm.2025"),
        dated("2025/mm/dd"),
        dated("dd-Mon-25"),
        dated("\"Mon dd, 2025\""),
    ];
    let windows = ORDERS.chars().map(|c| u8::try_from(c).unwrap()).collect();
    let encoded = [utf16(&format!("\u{feff}{ORDERS}"), u16::to_le_bytes), utf16(ORDERS, u16::to_be_bytes), windows];
    texts.into_iter().map(String::into_bytes).chain(encoded).collect()
}

#[test]
fn variants_give_the_clean_table() {
    let mut desk = Desk::new();
    desk.create(ORDERS, "").is(0, &["5 rows read, 5 loaded, 0 rejected"]);
    let (columns, rows) = (desk.columns(), desk.rows());
    assert_eq!(
        columns,
        "order_id bigint, customer_name text, zip text, status text, order_date date, quantity bigint, \
         total_price numeric, paid boolean"
    );
    assert_eq!(rows[0], "(1001,\"Café Müller\",01067,shipped,2025-01-31,3,1249.50,t)");
    assert_eq!(rows[4], "(1005,\"Olive Grove\",50667,shipped,2025-03-28,,0.50,t)");
    for variant in variants() {
        let created = desk.create(&variant, "");
        created.is(0, &[]);
        desk.load(&variant, "").is(0, &[]);
        let twice = [&rows[..], &rows[..]].concat();
        assert_eq!((desk.columns(), desk.rows()), (columns.clone(), twice), "{}", created.said);
    }
}

#[test]
fn what_is_ambiguous_stops_until_a_flag_decides() {
    let mut desk = Desk::new();
    let cases: [(&[u8], &str, &str, &[&str]); 9] = [
        (b"a\n03/04/2025\n", "\"03/04/2025\" on line 2", "--date-order dmy", &["(2025-04-03)"]),
        (b"a\n31/01/25\n", "the day, month or year", "--date-order ymd", &["(2031-01-25)"]),
        (b"a;b\nx;1.234\n", "\"1.234\" on line 2", "--decimal comma", &["(x,1234)"]),
        (b"a,b\nx,\"1,234\"\n", "decimals or thousands", "--decimal comma", &["(x,1.234)"]),
        (b"a,b\n\x8eR\x93c,1\n", "encoding is uncertain", "--encoding shift_jis", &["(山田,1)"]),
        (b"a,b\nx,1\ny,2\nTotal,3\n", "row of totals", "--omit-lines 4", &["(x,1)", "(y,2)"]),
        (b"a,b\n,kg\nx,1\n", "row of units", "--omit-lines 2", &["(x,1)"]),
        (b"x,red\ny,red\n", "header or the first row", "--no-header", &["(x,red)", "(y,red)"]),
        (b"a,b;c\nx,y;z\n", "separator may be", "--separator ;", &["(\"x,y\",z)"]),
    ];
    for (content, cause, flag, rows) in cases {
        desk.create(content, "").is(NEEDS_A_FLAG, &[cause, flag.split(' ').next().unwrap()]);
        desk.create(content, flag).is(0, &[]);
        assert_eq!(desk.rows(), rows);
    }
}

#[test]
fn new_types_lose_nothing() {
    let mut desk = Desk::new();
    for (values, expected) in [
        ("007|8", "text"),
        ("+4915112345678|+15551234567", "text"),
        ("12E3|14E5", "text"),
        ("192.168.100.200|172.168.100.201", "text"),
        ("10.128.100.101|172.217.160.110", "text"),
        ("1.2.10|1.3.12", "text"),
        ("NO|NO", "text"),
        ("1|n/a", "text"),
        ("1|true", "text"),
        ("$5|$6", "text"),
        ("2024-02-30|2024-02-28", "text"),
        ("2024-01-01 10:00:00.123456789", "text"),
        ("2024-01-01 10:00:00+02|2024-01-01 10:00:00", "text"),
        ("9223372036854775807|-9223372036854775808", "bigint"),
        ("12345678901234567890123|1", "numeric"),
        ("0.10000000000000000000001|1.10|NaN", "numeric"),
        ("2024-01-01 10:00:00.5", "timestamp without time zone"),
        ("2024-01-01 10:00:00+00", "timestamp with time zone"),
        ("10:00:01", "time without time zone"),
    ] {
        desk.create(format!("a\n{}\n", values.replace('|', "\n")), "--header").is(0, &[]);
        assert_eq!(
            (desk.columns(), desk.client.run("TABLE t").join("|")),
            (format!("a {expected}"), values.to_owned())
        );
    }
}

#[test]
fn a_late_row_changes_the_whole_column() {
    let mut desk = Desk::new();
    for (early, late, sql_type, first, last) in [
        ("5", "2.5", "numeric", "5", "2.5"),
        ("1.50", "007", "text", "1.50", "007"),
        ("2024-01-02", "2024-01-02 03:04", "timestamp without time zone", "2024-01-02 00:00:00", "2024-01-02 03:04:00"),
        ("", "7", "bigint", "", "7"),
        ("03/04/2025", "13/04/2025", "date", "2025-04-03", "2025-04-13"),
        ("1.234", "\"1,5\"", "numeric", "1234", "1.5"),
    ] {
        let rows = many(|number| format!("{number},{early}"));
        desk.create(format!("id,a,b\n{rows}0,{late},x\n{}", &rows[..rows.find("\n50,").unwrap()]), "").is(0, &[]);
        assert_eq!(desk.columns(), format!("id bigint, a {sql_type}, b text"));
        assert_eq!(desk.client.run("SELECT a FROM t WHERE id IN (0, 3000) ORDER BY id DESC"), [first, last]);
    }
    let late_accent = [format!("id,b\n{}0,caf", many(|number| number.to_string())).as_bytes(), b"\xe9\n"].concat();
    desk.create(late_accent, "").is(0, &["windows-1252"]);
    assert_eq!(desk.client.run("SELECT b FROM t WHERE id = 0"), ["café"]);
}

#[test]
fn a_late_word_for_null_is_null() {
    let mut desk = Desk::new();
    let rows = many(|number| format!("{number},10.0.0.1"));
    desk.create(format!("id,a,b\n{rows}0,10.0.0.1,\\N\n{rows}").replace(',', "\t"), "").is(0, &[]);
    assert_eq!(desk.client.run("SELECT id FROM t WHERE b IS NULL"), ["0"]);
    for word in ["\\N", "NULL"] {
        desk.define("id int, a inet, b text");
        desk.load(format!("id,a,b\n{rows}0,{word},x\n{rows}"), "").is(0, &[]);
        assert_eq!(desk.client.run("SELECT id FROM t WHERE a IS NULL"), ["0"]);
    }
}

#[test]
fn a_late_bare_field_shows_that_not_all_is_quoted() {
    let mut desk = Desk::new();
    let rows = "\"1\",\"x\"\n".repeat(1000);
    let file =
        |early: &str, late: &str| format!("\"id\",\"s\"\n{rows}\"2\",{early}\n{}\"3\",{late}\n{rows}", rows.repeat(80));
    let empties = "SELECT quote_nullable(s) FROM t WHERE id > 1 ORDER BY id";
    for (early, late) in [("\"\"", ""), ("", "\"\"")] {
        desk.create(file(early, late), "").is(NEEDS_A_FLAG, &["--quoted-empty", "ine 1002 "]);
    }
    desk.create(file("\"\"", ""), "--quoted-empty text").is(0, &[]);
    assert_eq!(desk.client.run(empties), ["''", "NULL"]);
    for empty in ["", "\"\""] {
        desk.create(file(empty, empty), "").is(0, &[]);
        assert_eq!(desk.client.run(empties), ["NULL", "NULL"]);
    }
}

#[test]
fn the_table_says_what_values_mean() {
    let mut desk = Desk::new();
    desk.define("id serial, n int, ok bool, day date, code text, twice int GENERATED ALWAYS AS (n * 2) STORED");
    desk.load("Code,Day,OK,N\n1.0,20240102,Y,\"1,200\"\nNA,infinity,0,3.0\n", "").is(0, &["\"id\": not in the file"]);
    desk.load("day\n45322\n", "").is(1, &["--date-numbers", "line 2"]);
    desk.load("day,n\n45322,-\n", "--date-numbers excel --null -").is(0, &[]);
    desk.load("n,other\n1,2\n", "").is(NEEDS_A_FLAG, &["\"other\"", "--ignore-extra-columns"]);
    desk.load("9,4,t,,\"\"\n", "").is(0, &["no header"]);
    assert_eq!(
        desk.rows(),
        ["(1,1200,t,2024-01-02,1.0,2400)", "(2,3,f,infinity,NA,6)", "(3,,,2024-01-31,,)", "(9,4,t,,\"\",8)"]
    );
}

/// Rows that need no rewriting take a path of their own, which `--escape backslash` turns off.
#[test]
fn both_paths_agree() {
    let mut desk = Desk::new();
    let pools = [
        "1|-20|007||NULL| 5|\"6\"|\"\"|1.0|x|99999999999|-|1e+02",
        "1.5|-0.25|3|1e-05|.5|\"1,234.5\"||1.|NaN|1e+999999",
        "2024-02-29|2023-02-29|2024/1/31|\"2024-12-31\"||0000-01-01|31.01.2024",
        "2024-01-02 03:04:05|2024-01-02T03:04:05.25Z|2024-01-02 03:04:05+05:30|2024-01-02 25:00:00|2024-01-02|",
        "true|F|1|yes|tr|10|",
        "a| b |\"c,d\"|\"e\"\"f\"|5\" g|\"h\r\ni\"||\"\"|NULL|\"NULL\"|é|j\tk| \"l\"|m,n|\"o\" p",
    ];
    let mut random = fastrand::Rng::with_seed(9);
    let mut content = "i,n,d,ts,b,s\n".to_owned();
    for _ in 0..3000 {
        let mut pick = |pool: &str| {
            let values: Vec<_> = pool.split('|').map(str::to_owned).collect();
            values[if random.u8(..3) == 0 { random.usize(..values.len()) } else { 0 }].clone()
        };
        content += &(pools.map(&mut pick).join(",") + &pick("\n|\r\n|,\n|\n,,,,,\n"));
    }
    let [fast, general] = ["doubled", "backslash"].map(|escape| {
        desk.define("i int, n numeric, d date, ts timestamptz, b bool, s text");
        desk.load(&content, &format!("--rejects bad --escape {escape}")).is(3, &["3000 rows read"]);
        (desk.rows(), std::fs::read_to_string(desk.path("bad")).unwrap().replace(",\"\n", "\"\n"))
    });
    assert!(fast.0.len() > 1000 && fast == general);
}
