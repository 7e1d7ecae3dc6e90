//! What the SQL tests cannot show: the shape of trees, the limits, and safety on any input.

use spatedb_error::SqlState;
use spatedb_parser::ast::{Expr, ExprKind, Literal, QueryBody, Statement};
use spatedb_parser::{
    MAX_DEPTH, Template, parse, parse_expr, parse_qualified_name, parse_type_name, parse_with_notices,
};

/// An expression with parentheses around every operation.
fn grouped(expr: &Expr) -> String {
    let join = |operands: &[Expr], word| operands.iter().map(grouped).collect::<Vec<_>>().join(word);
    let inner = match &expr.kind {
        ExprKind::Column(parts) => return parts.join("."),
        ExprKind::Literal(Literal::Integer(value)) => return value.to_string(),
        ExprKind::Operator { op, left: Some(left), right } => format!("{} {op} {}", grouped(left), grouped(right)),
        ExprKind::Operator { op, left: None, right } => format!("{op} {}", grouped(right)),
        ExprKind::And(operands) => join(operands, " and "),
        ExprKind::Or(operands) => join(operands, " or "),
        ExprKind::Not(operand) => format!("not {}", grouped(operand)),
        ExprKind::Is { operand, .. } => format!("{} is null", grouped(operand)),
        ExprKind::Cast { operand, type_name } => format!("{}::{}", grouped(operand), type_name.name.name),
        ExprKind::Between { operand, low, high, .. } => {
            format!("{} between {} and {}", grouped(operand), grouped(low), grouped(high))
        }
        other => panic!("unexpected {other:?}"),
    };
    format!("({inner})")
}

fn with_server_stack(test: fn()) {
    std::thread::Builder::new().stack_size(32 << 20).spawn(test).unwrap().join().unwrap();
}

#[test]
fn operators_group_by_precedence() {
    for (sql, expected) in [
        ("a + b * c ^ d - e", "((a + (b * (c ^ d))) - e)"),
        ("a ^ b ^ c", "((a ^ b) ^ c)"),
        ("-a ^ b", "((- a) ^ b)"),
        ("-1::int", "(- (1::int4))"),
        ("- -9223372036854775807", "9223372036854775807"),
        ("-9223372036854775808", "-9223372036854775808"),
        ("a -> b ->> c || d + e", "(((a -> b) ->> c) || (d + e))"),
        ("@ a + b || c", "((@ (a + b)) || c)"),
        ("a=-b", "(a = (- b))"),
        ("a != b is null", "((a <> b) is null)"),
        ("not a = b and c or d and e and f", "(((not (a = b)) and c) or (d and e and f))"),
        ("a = not b and c", "((a = (not b)) and c)"),
        ("a between b and c + 1 and d", "((a between b and (c + 1)) and d)"),
        ("a like b || c = d", "((a ~~ (b || c)) = d)"),
        ("a operator(pg_catalog.*) b + c", "(a pg_catalog.* (b + c))"),
    ] {
        assert_eq!(grouped(&parse_expr(sql).unwrap()), expected);
    }
}

#[test]
fn statements_know_their_spans() {
    let sql = ";; select ';' -- one\n; /* ; /* ; */ */ commit";
    let texts: Vec<_> = parse(sql).unwrap().into_iter().map(|parsed| &sql[parsed.span]).collect();
    assert_eq!(texts, ["select ';'", "commit"]);
}

#[test]
fn long_names_are_cut_between_characters() {
    let mut notices = Vec::new();
    let script = parse_with_notices(&format!("listen {}", "é".repeat(40)), &mut notices).unwrap();
    assert_eq!(script[0].statement, Statement::Listen("é".repeat(31)));
    assert_eq!(notices.len(), 1);
}

#[test]
fn long_runs_are_flat() {
    let ExprKind::Or(operands) = parse_expr(&["a = 1"; 10_000].join(" or ")).unwrap().kind else { panic!() };
    assert_eq!(operands.len(), 10_000);
    for (sql, length) in [
        (format!("values {}", vec!["(1, 'a')"; 100_000].join(",")), 100_000),
        (["select 1"; 10_000].join(" union all "), 10_000),
    ] {
        let Statement::Query(query) = parse(&sql).unwrap().remove(0).statement else { panic!() };
        match query.body {
            QueryBody::Values(rows) => assert_eq!(rows.len(), length),
            QueryBody::SetOperation { inputs, .. } => assert_eq!(inputs.len(), length),
            QueryBody::Select(_) => panic!(),
        }
    }
}

#[test]
fn every_kind_of_nesting_is_bounded() {
    with_server_stack(|| {
        for (start, open, core, close) in [
            ("select ", "(", "1", ")"),
            ("select ", "", "1", "+1"),
            ("select ", "(", "1", "+1+1)"),
            ("select ", "not ", "a", ""),
            ("select ", "", "a", "::int"),
            ("select ", "", "a", "[1]"),
            ("select ", "f(", "1", ")"),
            ("select array", "[", "1", "]"),
            ("select ", "(select ", "1", ")"),
            ("select ", "a::t(", "1", ")"),
            ("", "(", "select 1", ")"),
            ("", "", "select 1", " union select 1 except select 1"),
            ("select from ", "", "t", " cross join t"),
            ("select from ", "t join ", "t", " on true"),
            ("select from t group by ", "grouping sets (", "a", ")"),
            ("", "with a as (", "delete from t", ") delete from t"),
            ("", "create function f() begin atomic ", "select", "; end"),
        ] {
            let nest = |depth| format!("{start}{}{core}{}", open.repeat(depth), close.repeat(depth));
            assert!(parse(&nest(MAX_DEPTH / 4)).is_ok(), "{}", nest(2));
            assert_eq!(
                parse(&nest(MAX_DEPTH + 1)).unwrap_err().state(),
                SqlState::STATEMENT_TOO_COMPLEX,
                "{}",
                nest(2)
            );
        }
    });
}

const SEEDS: &[&str] = &[
    r#"with recursive r (n) as (values (1) union all select n + 1 from r) select distinct on (n) U&"\0061" , x . * ,
       E'\uD83D\uDE00\x41' , $q$é$q$ , b'01' , 0x1F , 1.5e-3 , a [ 1 : ] , count (*) filter ( where a ) over ( order by
       n rows between 1 preceding and current row ) from r left join lateral f ( a => $1 ) x ( a int ) using ( n )
       where a not between 1 and 2 group by rollup ( a ) order by 1 desc fetch first 2 rows only for update"#,
    "insert into t as u ( a , b [ 1 ] ) values ( - 1 , 'it''s' ) , ( default , interval '1' day to second ( 2 ) )
     on conflict ( a ) where b do update set ( a , b ) = ( 1 , 2.5 ) where a in ( 1 , '2' ) returning with ( old as o ) *",
    "update t set a = a + - 1 , b = case when c then substring ( d from 1 for 2 ) end where e = 'x' and f = any ( g )",
    "create temp table t ( a numeric ( 3 , 1 ) default 1 not null references u on delete set null ( a ) , b int
     generated always as identity ( start 2 ) , unique ( a ) deferrable , like v including all ) with ( a . b = 1 )",
    "alter table t add c text collate \"C\" , alter a type int using 1 , drop constraint if exists k cascade ;
     copy t ( a ) from stdin with ( format csv , force_null * ) ; grant select ( a ) on t to public ; set time zone 1",
];

/// Damaged statements never panic, errors point into the text, and a template parses just when its original does.
#[test]
fn mutated_statements_are_handled() {
    let mut rng = fastrand::Rng::with_seed(18);
    let words: Vec<_> = SEEDS.iter().flat_map(|seed| seed.split_whitespace()).collect();
    let mut template = Template::default();
    SEEDS.iter().for_each(|seed| assert_eq!(parse(seed).err(), None));
    for _ in 0..10_000 {
        let mut statement: Vec<_> = rng.choice(SEEDS).unwrap().split_whitespace().collect();
        for _ in 0..rng.usize(1..4) {
            let (at, word) = (rng.usize(..statement.len()), *rng.choice(&words).unwrap());
            let cut = word.floor_char_boundary(rng.usize(..=word.len()));
            statement[at] = rng.choice([word, word, "", &word[..cut], &word[cut..]]).unwrap();
        }
        let sql = statement.join(if rng.u8(..10) == 0 { "" } else { " " });
        let parsed = parse(&sql);
        let offset = parsed.as_ref().err().and_then(|error| error.report().offset);
        assert!(offset.is_none_or(|offset| sql.is_char_boundary(offset)), "{sql}");
        if template.lift(&sql) {
            assert_eq!(parse(template.text()).is_ok(), parsed.is_ok(), "{sql}");
        }
        let tail = &sql[sql.floor_char_boundary(sql.len().saturating_sub(rng.usize(..20)))..];
        let _ = (parse_type_name(tail), parse_qualified_name(tail));
    }
}
