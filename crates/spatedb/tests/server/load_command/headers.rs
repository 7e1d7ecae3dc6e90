//! No row is taken for a title or a header on a guess, and no header for a row.

use super::{Desk, NEEDS_A_FLAG};

#[test]
fn a_missing_value_is_no_name() {
    let mut desk = Desk::new();
    for (content, null, rows) in [
        ("\"\",\"name\",\"score\"\n\"Mazda\",\"Al\",NA\n\"Fiat\",\"Bo\",3\n", "NA", ["(Mazda,Al,)", "(Fiat,Bo,3)"]),
        (",name,score\nr1,Al,absent\nr2,Bo,3\n", "absent", ["(r1,Al,)", "(r2,Bo,3)"]),
        ("name,score\nAl,n/a,\nBo,3,\n", "n/a", ["(Al,)", "(Bo,3)"]),
        ("name,score\n\nAl,NA\nBo,3\n", "NA", ["(Al,)", "(Bo,3)"]),
    ] {
        desk.create(content, &format!("--null {null}")).is(0, &["header on line 1"]);
        assert_eq!(desk.rows(), rows);
    }
}

#[test]
fn a_row_that_fits_the_table_is_no_title() {
    let mut desk = Desk::new();
    for content in [
        ",name,score\nr1,Al,\nr2,Cy,absent\nr3,Di,3\n",
        "name,,score\nAl,x,\nBo,y,absent\nCy,z,3\n",
        "name,score\nAl,absent,\nBo,3,\nCy,4,\n",
        "name,score\n\nAl,absent\nBo,3\nCy,4\n",
        "name,city\n\nAl,Paris,\nBo,Rome,\nCy,Oslo,\n",
    ] {
        desk.create(content, "").is(NEEDS_A_FLAG, &["line 1 may be a title", "--skip", "--header"]);
        desk.create(content, "--header").is(0, &["3 loaded"]);
    }
    for content in ["Al\nBo\nCy,Oslo,1\nDi,Rome,3\nEd,Bern,5\n", "Al\nBo\nCy,Oslo,x\nDi,Rome,y\nEd,Bern,z\n"] {
        desk.create(content, "--pad-rows").is(NEEDS_A_FLAG, &["line 1 may be a title", "--no-header"]);
        desk.create(content, "--pad-rows --no-header").is(0, &["5 loaded"]);
    }
    desk.create("Scores\nname,city,score\nAl,Oslo,1\nBo\nCy,Rome,2\n", "--pad-rows").is(0, &["3 loaded"]);
}

#[test]
fn given_names_replace_only_a_proven_header() {
    let mut desk = Desk::new();
    for content in ["Alice,Paris\nBob,Rome\n", "Al,NA\nBo,3\n"] {
        desk.create(content, "--columns a,b --null NA").is(NEEDS_A_FLAG, &["--header or --no-header"]);
        desk.create(content, "--columns a,b --null NA --no-header").is(0, &["2 loaded"]);
    }
    for content in ["A,B\nBob,Rome\n", "name,score\nBo,3\n", "Bo,3\n"] {
        desk.create(content, "--columns a,b").is(0, &["1 loaded"]);
    }
}

#[test]
fn joined_files_lose_their_headers_and_nothing_else() {
    let mut desk = Desk::new();
    for (header, row) in [("name,zip", "Al,01067"), ("name,city", "namec,ity"), ("\u{feff}\"a\",\"b\"", "x,y")] {
        let content = format!("{header}\n{}", format!("{row}\n").repeat(1000)).repeat(3);
        desk.create(&content, "").is(0, &["3000 loaded", "2 repeated headers"]);
        desk.load(&content, "--every-row").is(0, &["3002 loaded"]);
    }
    desk.create("word\nand\nword\n", "").is(NEEDS_A_FLAG, &["line 3", "--every-row"]);
}
