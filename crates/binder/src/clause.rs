//! The places where an expression can stand, and what each forbids.

use spatedb_error::Result;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Clause {
    /// The select list, `ORDER BY` and `DISTINCT ON`.
    Select,
    Join,
    FromSubquery,
    FromFunction,
    Where,
    GroupBy,
    Having,
    Filter,
    WindowKey,
    WindowRange,
    WindowRows,
    WindowGroups,
    Limit,
    Offset,
    Values,
    /// The only row of an `INSERT`.
    SingleValues,
    Update,
    MergeWhen,
    Returning,
    MergeReturning,
    Check,
    Default,
    IndexKey,
    IndexPredicate,
    Generated,
    Transform,
    Execute,
    CopyFilter,
}

impl Clause {
    /// What follows "are not allowed in".
    pub fn name(self) -> &'static str {
        match self {
            Self::Select => "SELECT",
            Self::Join => "JOIN conditions",
            Self::FromSubquery => "FROM clause of their own query level",
            Self::FromFunction => "functions in FROM",
            Self::Where => "WHERE",
            Self::GroupBy => "GROUP BY",
            Self::Having => "HAVING",
            Self::Filter => "FILTER",
            Self::WindowKey => "window definitions",
            Self::WindowRange => "window RANGE",
            Self::WindowRows => "window ROWS",
            Self::WindowGroups => "window GROUPS",
            Self::Limit => "LIMIT",
            Self::Offset => "OFFSET",
            Self::Values | Self::SingleValues => "VALUES",
            Self::Update => "UPDATE",
            Self::MergeWhen => "MERGE WHEN conditions",
            Self::Returning | Self::MergeReturning => "RETURNING",
            Self::Check => "check constraints",
            Self::Default => "DEFAULT expressions",
            Self::IndexKey => "index expressions",
            Self::IndexPredicate => "index predicates",
            Self::Generated => "column generation expressions",
            Self::Transform => "transform expressions",
            Self::Execute => "EXECUTE parameters",
            Self::CopyFilter => "COPY FROM WHERE conditions",
        }
    }

    /// All the parts of a window go by one name, except in errors about aggregates.
    fn coarse_name(self) -> &'static str {
        match self {
            Self::WindowRange | Self::WindowRows | Self::WindowGroups => Self::WindowKey.name(),
            _ => self.name(),
        }
    }

    /// `what` is "aggregate functions" or "grouping operations".
    pub fn check_aggregate(self, what: &str, at: usize) -> Result<()> {
        match self {
            Self::Select | Self::Having | Self::WindowKey => Ok(()),
            _ => Err(error!(GROUPING_ERROR, "{what} are not allowed in {}", self.name()).at(at)),
        }
    }

    pub fn check_window_call(self, at: usize) -> Result<()> {
        match self {
            Self::Select => Ok(()),
            _ => Err(error!(WINDOWING_ERROR, "window functions are not allowed in {}", self.coarse_name()).at(at)),
        }
    }

    pub fn check_set_call(self, at: usize) -> Result<()> {
        match self {
            Self::Select | Self::GroupBy | Self::FromFunction | Self::SingleValues => Ok(()),
            _ => {
                let place = self.coarse_name();
                Err(error!(FEATURE_NOT_SUPPORTED, "set-returning functions are not allowed in {place}").at(at))
            }
        }
    }

    pub fn check_subquery(self, at: usize) -> Result<()> {
        match self {
            Self::Check
            | Self::Default
            | Self::IndexKey
            | Self::IndexPredicate
            | Self::Generated
            | Self::Transform
            | Self::Execute
            | Self::CopyFilter => {
                let place = self.name().trim_end_matches('s');
                Err(error!(FEATURE_NOT_SUPPORTED, "cannot use subquery in {place}").at(at))
            }
            _ => Ok(()),
        }
    }
}
