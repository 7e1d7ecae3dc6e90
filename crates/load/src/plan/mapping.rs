//! Which column each of a file's fields goes to.

use spatedb_error::Result;

use crate::console::{counted, listed};
use crate::failure::{ambiguous, unusable};
use crate::names;
use crate::options::Options;
use crate::survey::Survey;
use crate::table::Column;

/// For each field, the position of its column, unless it is left out.
pub type Mapping = Vec<Option<usize>>;

/// A field that has neither a name nor a value is only the trace of a separator at the edge of the table.
fn is_real(survey: &Survey, index: usize) -> bool {
    let is_last = index + 1 == survey.fields.len();
    let holds_place = survey.style.is_positional && !is_last;
    holds_place || !survey.fields[index].name.trim().is_empty() || !survey.profiles[index].is_blank()
}

/// Adds to `columns` those that the files before this one did not have.
pub fn to_new_table(survey: &Survey, columns: &mut Vec<String>, keeps_names: bool) -> Mapping {
    let known: Vec<_> = columns.iter().map(String::as_str).collect();
    let mut mapping = names::pair(&survey.fields, &known, keeps_names);
    for (index, name) in names::for_new_table(&survey.fields, keeps_names).into_iter().enumerate() {
        if mapping[index].is_none() && is_real(survey, index) {
            mapping[index] = Some(columns.len());
            columns.push(name);
        }
    }
    mapping
}

pub fn to_table(survey: &Survey, columns: &[Column], options: &Options) -> Result<Mapping> {
    if survey.style.is_positional {
        return by_position(survey, columns);
    }
    let known: Vec<_> = columns.iter().map(|column| column.name.as_str()).collect();
    let mapping = names::pair(&survey.fields, &known, options.creation.keep_names);
    let extra: Vec<_> =
        (0..mapping.len()).filter(|&index| mapping[index].is_none() && is_real(survey, index)).collect();
    let matches_none = mapping.iter().all(Option::is_none);
    if !extra.is_empty() && (matches_none || !options.ignore_extra_columns) {
        let hint = if matches_none {
            "Name the file's columns in order with --columns. If its first row is data, use --no-header."
        } else {
            "Leave such columns out with --ignore-extra-columns, or name the file's in order with --columns."
        };
        let extra = listed(extra.iter().map(|&index| field_name(survey, index)));
        let unused =
            listed((0..known.len()).filter(|&column| !mapping.contains(&Some(column))).map(|column| known[column]));
        let error = ambiguous(format!("the table has no column for {extra}"), hint);
        return Err(if unused.is_empty() {
            error
        } else {
            error.detail(format!("The file has nothing for {unused}."))
        });
    }
    Ok(mapping.into_iter().map(|column| column.filter(|&column| !columns[column].is_generated)).collect())
}

fn by_position(survey: &Survey, columns: &[Column]) -> Result<Mapping> {
    let stored: Vec<_> = (0..columns.len()).filter(|&column| !columns[column].is_generated).collect();
    let used = survey.profiles.iter().rposition(|profile| !profile.is_blank()).map_or(0, |last| last + 1);
    if !survey.fields.is_empty() && !(used..=survey.fields.len()).contains(&stored.len()) {
        let (fields, columns) = (counted(survey.fields.len() as u64, "field"), counted(stored.len() as u64, "column"));
        return Err(unusable(format!("the file has {fields} and no header, and the table has {columns}"))
            .hint("Name the file's columns in order with --columns."));
    }
    Ok((0..survey.fields.len()).map(|index| stored.get(index).copied()).collect())
}

pub fn field_name(survey: &Survey, index: usize) -> String {
    let name = survey.fields[index].name.trim();
    if name.is_empty() { format!("column{}", index + 1) } else { name.to_owned() }
}
