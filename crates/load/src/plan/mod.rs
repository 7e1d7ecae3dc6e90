//! From what is known of the files to the table's columns, and how each field is read. Reads nothing itself.

mod mapping;
mod notes;
mod spelling;
mod types;

use spatedb_error::Result;

use crate::console::quoted;
use crate::facts::{ESCAPED_NULL, Fact, Facts, NULL_WORDS};
use crate::failure::unusable;
use crate::input::Check;
use crate::names;
use crate::options::Options;
use crate::survey::Survey;
use crate::table::{Column, Kind, Table};
use crate::value::date::Order;
use crate::value::number::Mark;
use mapping::Mapping;
use spelling::Question;

pub struct Plan {
    pub columns: Vec<Column>,
    pub files: Vec<FilePlan>,
}

pub struct FilePlan {
    /// In the order of the fields.
    pub steps: Vec<Step>,
    pub nulls: Vec<String>,
    /// Those, and any word that would become one by appearing in a field of text.
    pub possible_nulls: Vec<String>,
    /// One for each step, or none if rows can never go as they are.
    pub checks: Vec<Check>,
    /// For each field, whether no value of it but `\N` can change the plan any more.
    pub settled: Vec<bool>,
}

/// Takes a field to its column.
#[derive(Clone, Copy)]
pub struct Step {
    pub field: usize,
    pub column: usize,
    pub kind: Kind,
    pub element: Option<Kind>,
    pub decimal: Option<Mark>,
    pub order: Option<Order>,
    pub disguise: Option<Disguise>,
}

/// What a field holds, by its column's type, where its file declares something plainer.
#[derive(Clone, Copy, PartialEq)]
pub enum Disguise {
    TextAsBytes,
    JsonAsString,
}

impl Step {
    /// Whether it is an array whose elements the server might read in another sense than is meant.
    pub fn rewrites_elements(&self) -> bool {
        self.element.is_some_and(|element| element.is_date() || self.decimal.is_some())
    }
}

impl Plan {
    pub fn make(surveys: &[Survey], table: &Table, options: &Options) -> Result<Self> {
        let (mut columns, mappings) = match &table.columns {
            Some(columns) => {
                let map =
                    |survey: &Survey| mapping::to_table(survey, columns, options).map_err(|e| e.context(&survey.name));
                (columns.clone(), surveys.iter().map(map).collect::<Result<Vec<_>>>()?)
            }
            None => new_columns(surveys, table, options)?,
        };
        let mut all_steps = Vec::new();
        for (survey, mapping) in surveys.iter().zip(&mappings) {
            all_steps.push(steps(survey, mapping, &mut columns, options)?);
        }
        let files =
            surveys.iter().zip(all_steps).map(|(survey, steps)| FilePlan::new(survey, steps, &columns, options));
        Ok(Self { files: files.collect(), columns })
    }

    /// Whether the rows that were sent under an earlier plan are just what this one would have sent.
    pub fn continues(&self, earlier: &Self) -> bool {
        let step_continues = |(step, earlier): (&Step, &Step)| {
            (step.field, step.column) == (earlier.field, earlier.column)
                && (earlier.decimal.is_none() || earlier.decimal == step.decimal)
                && (earlier.order.is_none() || earlier.order == step.order)
        };
        let file_continues = |(file, earlier): (&FilePlan, &FilePlan)| {
            file.nulls == earlier.nulls
                && file.steps.len() == earlier.steps.len()
                && file.steps.iter().zip(&earlier.steps).all(step_continues)
        };
        self.columns == earlier.columns && self.files.iter().zip(&earlier.files).all(file_continues)
    }
}

fn new_columns(surveys: &[Survey], table: &Table, options: &Options) -> Result<(Vec<Column>, Vec<Mapping>)> {
    let mut names = Vec::new();
    let mappings: Vec<_> =
        surveys.iter().map(|survey| mapping::to_new_table(survey, &mut names, options.creation.keep_names)).collect();
    if names.is_empty() {
        let fault = surveys.iter().find_map(|survey| survey.first_fault.clone());
        return Err(fault.unwrap_or_else(|| unusable("the input is empty, so there are no columns to create")));
    }
    let mut given = vec![None; names.len()];
    for (name, sql_type) in &options.creation.types {
        let found = names::find(name, &names.iter().map(String::as_str).collect::<Vec<_>>());
        given[found.ok_or_else(|| unusable(format!("--type names {}, which is no column", quoted(name))))?] =
            Some(sql_type);
    }
    let mut sources = vec![Vec::new(); names.len()];
    for (survey, mapping) in surveys.iter().zip(&mappings) {
        for (field, column) in mapping.iter().enumerate().filter_map(|(field, column)| Some((field, (*column)?))) {
            sources[column].push((survey.fields[field].declared.as_deref(), survey.profiles[field].facts));
        }
    }
    let column = |((name, given), sources): ((String, Option<&String>), Vec<_>)| match given {
        Some(sql_type) => table.given_column(name, sql_type),
        None if options.creation.all_text => Column::new(name, "text"),
        None => new_column(name, &sources),
    };
    Ok((names.into_iter().zip(given).zip(sources).map(column).collect(), mappings))
}

/// `sources` are the declared type and the facts of its field in each file.
fn new_column(name: String, sources: &[(Option<&str>, Facts)]) -> Column {
    let facts = sources.iter().fold(Facts::default(), |facts, source| facts | source.1);
    let declared = sources[0].0.filter(|&declared| sources.iter().all(|source| source.0 == Some(declared)));
    let mixes_marks = sources.iter().any(|source| source.1.has(Fact::OnlyPoint) && source.1.has(Fact::OnlyComma));
    match declared {
        Some(declared) if !facts.has(Fact::FinerThanMicroseconds) => Column::new(name, declared),
        _ => Column { is_inferred: true, ..Column::new(name, if mixes_marks { "text" } else { types::infer(facts) }) },
    }
}

/// Widens an inferred `bigint` whose marks turn out to be decimal ones.
fn steps(survey: &Survey, mapping: &Mapping, columns: &mut [Column], options: &Options) -> Result<Vec<Step>> {
    let step = |(field, column): (usize, &Option<usize>)| {
        let column = (*column)?;
        let Column { kind, element, .. } = columns[column];
        Some(Step { field, column, kind, element, decimal: None, order: None, disguise: None })
    };
    let mut steps: Vec<_> = mapping.iter().enumerate().filter_map(step).collect();
    if steps.is_empty() && survey.has_rows {
        let nothing = || unusable("the file has nothing for any column").context(&survey.name);
        return Err(survey.first_fault.clone().unwrap_or_else(nothing));
    }
    let facts_of = |belongs: fn(Kind) -> bool| {
        let fields = steps.iter().filter(|step| belongs(step.kind));
        fields.fold(Facts::default(), |facts, step| facts | survey.profiles[step.field].facts)
    };
    let (numbers, dates) = (facts_of(Kind::is_number), facts_of(Kind::is_date));
    for step in &mut steps {
        let (column, profile) = (&mut columns[step.column], &survey.profiles[step.field]);
        if let Some(declared) = &survey.fields[step.field].declared {
            step.disguise = types::disguise(declared, column).map_err(|error| error.context(&survey.name))?;
        }
        let neighbours = if step.kind.is_number() { numbers } else { dates };
        let (spelling, is_inferred) = (&options.spelling, column.is_inferred);
        let question = Question { survey, profile, column: &column.name, neighbours, spelling, is_inferred };
        if step.kind.is_date() {
            step.order = question.order()?;
        } else if step.kind.is_number() {
            step.decimal = question.decimal(step.kind == Kind::Integer && !is_inferred)?;
            let as_decimal =
                if step.decimal == Some(Mark::Comma) { Fact::EitherWithComma } else { Fact::EitherWithPoint };
            if is_inferred && profile.facts.has(as_decimal) {
                *column = Column { is_inferred, ..Column::new(column.name.clone(), "numeric") };
            }
        } else if step.element.is_some_and(Kind::is_number) {
            step.decimal = spelling.decimal;
        }
    }
    Ok(steps)
}

impl FilePlan {
    fn new(survey: &Survey, mut steps: Vec<Step>, columns: &[Column], options: &Options) -> Self {
        let mut settled = vec![false; survey.fields.len()];
        let mut checks = Vec::new();
        for step in &mut steps {
            let column = &columns[step.column];
            step.kind = column.kind;
            let inferred = column.is_inferred.then_some(column.sql_type.as_str());
            let facts = survey.profiles[step.field].facts;
            let check = types::check(step, inferred, facts);
            settled[step.field] = check == Check::Text;
            checks.push(check);
        }
        if steps.iter().enumerate().any(|(index, step)| step.field != index) {
            checks.clear();
        }
        let nulls = nulls(survey, &steps, options);
        let mut possible_nulls = nulls.clone();
        if may_be_dump(survey) && options.spelling.nulls.is_empty() && !nulls.iter().any(|null| null == ESCAPED_NULL) {
            possible_nulls.push(ESCAPED_NULL.to_owned());
        }
        Self { nulls, possible_nulls, steps, checks, settled }
    }
}

/// Databases dump their tables with tabs, and with `\N` for NULL in columns of any type.
fn may_be_dump(survey: &Survey) -> bool {
    survey.style.separator == Some(b'\t')
}

/// Among numbers or dates the word NULL can mean nothing else, and then it is how the whole file writes NULL.
fn nulls(survey: &Survey, steps: &[Step], options: &Options) -> Vec<String> {
    let is_proven = |fact: Fact| {
        let is_dump = fact == Fact::EscapedNull && may_be_dump(survey);
        let counts = |step: &&Step| is_dump || !matches!(step.kind, Kind::Text | Kind::Json);
        steps.iter().filter(counts).any(|step| survey.profiles[step.field].facts.has(fact))
    };
    let detected = NULL_WORDS.iter().filter(|word| is_proven(word.1)).map(|word| word.0.to_owned());
    options.spelling.nulls.iter().cloned().chain(detected).collect()
}
