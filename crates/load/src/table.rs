//! The table on the server, and all the SQL that is said about it. Every name is quoted here.

use std::collections::HashMap;

use spatedb_client::{Connection, Row, quote_identifier, quote_literal};
use spatedb_error::{Error, Result, SqlState};

use crate::console::{listed, quoted};
use crate::failure::{ambiguous, unusable};
use crate::names;
use crate::options::{OnConflict, Options};

/// Stands for a column's default in the COPY stream.
pub const DEFAULT_MARKER: &str = "\\D";
pub const REJECT_TABLE: &str = "pg_temp.spatedb_load_rejects";

/// As much of a type as matters to the spelling of its values.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Kind {
    /// Any word may be a value, and its spaces count.
    Text,
    Integer,
    Number,
    Boolean,
    Date,
    Timestamp,
    ZonedTimestamp,
    Json,
    Array,
    Other,
}

impl Kind {
    fn of(sql_type: &str) -> Self {
        let sql_type = sql_type.to_ascii_lowercase();
        match sql_type.split([' ', '(']).next().unwrap_or_default() {
            _ if sql_type.ends_with(']') => Self::Array,
            "text" | "varchar" | "character" | "char" | "bpchar" | "name" | "citext" => Self::Text,
            "bytea" | "\"char\"" | "xml" | "tsvector" | "tsquery" | "jsonpath" | "ltree" => Self::Text,
            "smallint" | "integer" | "bigint" | "int" | "int2" | "int4" | "int8" => Self::Integer,
            "numeric" | "decimal" | "real" | "double" | "float" | "float4" | "float8" => Self::Number,
            "boolean" | "bool" => Self::Boolean,
            "date" => Self::Date,
            "timestamp" if !sql_type.ends_with("with time zone") => Self::Timestamp,
            "timestamp" | "timestamptz" => Self::ZonedTimestamp,
            "json" | "jsonb" => Self::Json,
            _ => Self::Other,
        }
    }

    pub fn is_number(self) -> bool {
        matches!(self, Self::Integer | Self::Number)
    }

    pub fn is_date(self) -> bool {
        matches!(self, Self::Date | Self::Timestamp | Self::ZonedTimestamp)
    }
}

#[derive(Clone, PartialEq)]
pub struct Column {
    pub name: String,
    pub sql_type: String,
    pub kind: Kind,
    /// The kind of an array's elements.
    pub element: Option<Kind>,
    /// Whether its type comes from the values seen so far.
    pub is_inferred: bool,
    pub has_default: bool,
    pub is_generated: bool,
    pub is_always_identity: bool,
}

impl Column {
    /// Without the server's word on a type, its name must do.
    fn of_type(name: String, sql_type: &str, found: Option<&Type>) -> Self {
        let column = Self::new(name, sql_type);
        match found {
            Some(&Type { kind, element, has_default }) => Self { kind, element, has_default, ..column },
            None => column,
        }
    }

    pub fn new(name: String, sql_type: &str) -> Self {
        Self {
            name,
            sql_type: sql_type.to_owned(),
            kind: Kind::of(sql_type),
            element: sql_type.split_once('[').map(|(element, _)| Kind::of(element.trim_end())),
            is_inferred: false,
            has_default: false,
            is_generated: false,
            is_always_identity: false,
        }
    }
}

pub struct Table {
    /// Without its schema, as the server's errors have it.
    pub name: String,
    pub sql_name: String,
    /// `None` if it is to be created.
    pub columns: Option<Vec<Column>>,
    /// The columns of each unique key, and whether it is the primary one.
    keys: Vec<(Vec<String>, bool)>,
    /// The types that `--type` names, as the server has them.
    given_types: HashMap<String, Type>,
}

/// What is under a type's domains.
#[derive(Clone, Copy)]
struct Type {
    kind: Kind,
    element: Option<Kind>,
    has_default: bool,
}

impl Type {
    /// The types whose OIDs `oids` selects, by OID.
    fn find_all(connection: &mut Connection, oids: &str) -> Result<HashMap<String, Self>> {
        let layers = connection.query(&format!(
            "WITH RECURSIVE layer (top, oid, depth) AS (
                 SELECT oid, oid, 0 FROM pg_catalog.pg_type WHERE oid IN ({oids})
                 UNION ALL
                 SELECT l.top, CASE t.typtype WHEN 'd' THEN t.typbasetype ELSE t.typelem END, l.depth + 1
                 FROM layer l JOIN pg_catalog.pg_type t ON t.oid = l.oid WHERE t.typtype = 'd' OR t.typcategory = 'A'
             )
             SELECT l.top, t.typtype, pg_catalog.format_type(t.oid, NULL), t.typdefault IS NOT NULL
             FROM layer l JOIN pg_catalog.pg_type t ON t.oid = l.oid ORDER BY l.top, l.depth"
        ))?;
        let resolve = |layers: &[Row]| {
            let mut kinds = layers.iter().filter_map(|layer| match text(layer, 1) {
                "d" => None,
                "e" => Some(Kind::Text),
                _ => Some(Kind::of(text(layer, 2))),
            });
            let (kind, element) = (kinds.next().unwrap_or(Kind::Other), kinds.next_back());
            (text(&layers[0], 0).to_owned(), Self { kind, element, has_default: text(&layers[0], 3) == "t" })
        };
        Ok(layers.chunk_by(|a, b| text(a, 0) == text(b, 0)).map(resolve).collect())
    }
}

impl Table {
    /// A table of that name that does not exist yet.
    pub fn named(text: &str) -> Result<Self> {
        Self::with_case(text, str::to_ascii_lowercase)
    }

    fn with_case(text: &str, fold: fn(&str) -> String) -> Result<Self> {
        let mut is_quoted = false;
        let parts = text.split(|c| {
            is_quoted ^= c == '"';
            c == '.' && !is_quoted
        });
        let unquote = |part: &str| match part.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            Some(inner) => inner.replace("\"\"", "\""),
            None if part.chars().all(|c| c.is_alphanumeric() || c == '_') => fold(part),
            None => part.to_owned(),
        };
        let parts: Vec<_> = parts.map(unquote).collect();
        if parts.len() > 2 || parts.iter().any(String::is_empty) {
            return Err(unusable(format!("invalid table name {}", quoted(text))).hint("Use NAME or SCHEMA.NAME."));
        }
        let sql_name = parts.iter().map(|part| quote_identifier(part)).collect::<Vec<_>>().join(".");
        Ok(Self {
            name: parts[parts.len() - 1].clone(),
            sql_name,
            columns: None,
            keys: Vec::new(),
            given_types: HashMap::new(),
        })
    }

    /// A shell eats the quotes of "Orders", so that spelling is tried after SQL's own.
    pub fn find(connection: &mut Connection, options: &Options) -> Result<Self> {
        for mut table in [Self::named(&options.table)?, Self::with_case(&options.table, str::to_owned)?] {
            let sql = format!("SELECT pg_catalog.to_regclass({})::oid", quote_literal(&table.sql_name));
            if let Some(oid) = connection.query_value(&sql)?.and_then(|oid| oid.parse().ok()) {
                return table.describe(connection, oid).map(|()| table);
            }
        }
        if !options.creation.create {
            return Err(Error::new(
                SqlState::UNDEFINED_TABLE,
                format!("table {} does not exist", quoted(&options.table)),
            )
            .hint("Add --create to make it from the file."));
        }
        let mut table = Self::named(&options.table)?;
        for (_, sql_type) in &options.creation.types {
            // The text goes into CREATE TABLE, so it must be a type's name and nothing more.
            let oid = format!("SELECT pg_catalog.to_regtype({})::oid", quote_literal(sql_type));
            let found = Type::find_all(connection, &oid).ok().and_then(|found| found.into_values().next());
            let found =
                found.ok_or_else(|| unusable(format!("--type names {}, which is no type", quoted(sql_type))))?;
            table.given_types.insert(sql_type.clone(), found);
        }
        Ok(table)
    }

    /// A new column of a type that `--type` names.
    pub fn given_column(&self, name: String, sql_type: &str) -> Column {
        Column::of_type(name, sql_type, self.given_types.get(sql_type))
    }

    fn describe(&mut self, connection: &mut Connection, oid: u32) -> Result<()> {
        let attributes = connection.query(&format!(
            "SELECT a.attnum, a.attname, pg_catalog.format_type(a.atttypid, a.atttypmod), a.atttypid,
                    a.atthasdef, a.attidentity, a.attgenerated
             FROM pg_catalog.pg_attribute a
             WHERE a.attrelid = {oid} AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum"
        ))?;
        let types = Type::find_all(
            connection,
            &format!("SELECT atttypid FROM pg_catalog.pg_attribute WHERE attrelid = {oid}"),
        )?;
        let column = |row: &Row| {
            let column = Column::of_type(text(row, 1).to_owned(), text(row, 2), types.get(text(row, 3)));
            Column {
                has_default: column.has_default || text(row, 4) == "t" || !text(row, 5).is_empty(),
                is_always_identity: text(row, 5) == "a",
                is_generated: !text(row, 6).is_empty(),
                ..column
            }
        };
        self.columns = Some(attributes.iter().map(column).collect());

        let indexes = connection.query(&format!(
            "SELECT indkey, indnkeyatts, indisprimary FROM pg_catalog.pg_index WHERE indrelid = {oid} AND indisunique"
        ))?;
        // An expression has the number 0, and so an empty name, which no file supplies.
        let name = |number| attributes.iter().find(|row| text(row, 0) == number).map_or("", |row| text(row, 1));
        for row in &indexes {
            let numbers = text(row, 0).split(' ').take(text(row, 1).parse().unwrap_or(usize::MAX));
            self.keys.push((numbers.map(|number| name(number).to_owned()).collect(), text(row, 2) == "t"));
        }
        Ok(())
    }

    pub fn create_statement(&self, columns: &[Column], options: &Options) -> Result<String> {
        let mut lines: Vec<_> =
            columns.iter().map(|column| format!("{} {}", quote_identifier(&column.name), column.sql_type)).collect();
        if !options.key.is_empty() {
            lines.push(format!("PRIMARY KEY ({})", quote_all(&given_key(columns, options)?)));
        }
        Ok(format!("CREATE TABLE {} (\n    {}\n)", self.sql_name, lines.join(",\n    ")))
    }

    /// The stream starts with an empty header: PostgreSQL counts the lines of a first row in a way of its own.
    pub fn copy_statement(
        &self,
        all: &[Column],
        loaded: &[&Column],
        syntax: Syntax,
        options: &Options,
    ) -> Result<String> {
        let names: Vec<_> = loaded.iter().map(|column| column.name.as_str()).collect();
        let delimiter = quote_literal(&char::from(syntax.separator).to_string());
        let mut settings = format!("FORMAT csv, HEADER true, DELIMITER {delimiter}");
        if syntax.marks_defaults {
            settings += &format!(", DEFAULT {}", quote_literal(DEFAULT_MARKER));
        }
        if options.rejects.is_some() {
            settings += &format!(", ON_ERROR ignore, REJECT_TABLE {REJECT_TABLE}");
        }
        let conflict = self.conflict_clause(all, loaded, options)?;
        Ok(format!("COPY {} ({}) FROM STDIN ({settings}){conflict}", self.sql_name, quote_all(&names)))
    }

    fn conflict_clause(&self, all: &[Column], loaded: &[&Column], options: &Options) -> Result<String> {
        let Some(action) = options.on_conflict else { return Ok(String::new()) };
        let mut key = given_key(all, options)?;
        if key.is_empty() && self.keys.is_empty() {
            let hint =
                if self.columns.is_some() { "Add a primary key or a unique index." } else { "Name one with --key." };
            return Err(unusable("--on-conflict needs a key, and the table has none").hint(hint));
        }
        if key.is_empty() && action == OnConflict::Skip {
            return Ok(" ON CONFLICT DO NOTHING".to_owned());
        }
        if key.is_empty() {
            key = self.key_among(loaded)?;
        }
        let updated = loaded.iter().filter(|column| !column.is_always_identity && !key.contains(&column.name.as_str()));
        let assignments: Vec<_> =
            updated.map(|column| format!("{0} = excluded.{0}", quote_identifier(&column.name))).collect();
        Ok(if action == OnConflict::Skip || assignments.is_empty() {
            format!(" ON CONFLICT ({}) DO NOTHING", quote_all(&key))
        } else {
            format!(" ON CONFLICT ({}) DO UPDATE SET {}", quote_all(&key), assignments.join(", "))
        })
    }

    /// The primary key if the file has it, or else the only other key that it has.
    fn key_among(&self, loaded: &[&Column]) -> Result<Vec<&str>> {
        let is_loaded = |name: &String| loaded.iter().any(|column| column.name == *name);
        let usable: Vec<_> = self.keys.iter().filter(|key| key.0.iter().all(is_loaded)).collect();
        match (usable.iter().find(|key| key.1), &usable[..]) {
            (Some(key), _) | (None, [key]) => Ok(key.0.iter().map(String::as_str).collect()),
            (None, []) => Err(unusable("the file has none of the table's keys, so no row can be updated")),
            (None, _) => Err(ambiguous("the file has several of the table's keys", "Choose one with --key.")),
        }
    }
}

/// How the COPY stream is written.
#[derive(Clone, Copy)]
pub struct Syntax {
    pub separator: u8,
    pub marks_defaults: bool,
}

fn given_key<'a>(columns: &'a [Column], options: &Options) -> Result<Vec<&'a str>> {
    let known: Vec<_> = columns.iter().map(|column| column.name.as_str()).collect();
    let missing = |name: &str| {
        unusable(format!("--key names {}, which is no column", quoted(name)))
            .detail(format!("There are {}.", listed(&known)))
    };
    options
        .key
        .iter()
        .map(|name| names::find(name, &known).map(|found| known[found]).ok_or_else(|| missing(name)))
        .collect()
}

fn quote_all(names: &[&str]) -> String {
    names.iter().map(|name| quote_identifier(name)).collect::<Vec<_>>().join(", ")
}

pub fn text(row: &Row, index: usize) -> &str {
    row.get(index).and_then(Option::as_deref).unwrap_or_default()
}
