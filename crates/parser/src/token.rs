//! The kinds of token, and PostgreSQL's keywords with their categories.

/// Where a keyword may serve as a name without quotes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Category {
    Unreserved,
    /// Anywhere but as a function or a type.
    ColumnName,
    /// Only as a function or a type.
    TypeOrFunction,
    Reserved,
}

/// A token. Its value is decoded from the text when the grammar asks for it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Token {
    pub kind: Kind,
    pub start: u32,
    pub end: u32,
}

impl Token {
    pub fn text(self, sql: &str) -> &str {
        &sql[self.start as usize..self.end as usize]
    }
}

macro_rules! kinds {
    (Other { $($other:ident)* } $($category:ident { $($keyword:ident)* })*) => {
        /// Keywords come first, so that a keyword's discriminant is its index in `KEYWORDS`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[expect(non_camel_case_types, clippy::upper_case_acronyms, reason = "the grammar reads like SQL")]
        pub(crate) enum Kind {
            $($($keyword,)*)*
            $($other,)*
        }

        const KEYWORDS: &[(&str, Kind, Category)] =
            &[$($((stringify!($keyword), Kind::$keyword, Category::$category),)*)*];
    };
}

kinds! {
    Other {
        IDENT QUOTED_IDENT UNICODE_IDENT STRING_LIT ESCAPE_STRING UNICODE_STRING DOLLAR_STRING BIT_STRING INT_LIT
        DECIMAL_LIT PARAM LPAREN RPAREN LBRACKET RBRACKET COMMA SEMICOLON DOT COLON DOUBLE_COLON ARROW PLUS MINUS STAR
        SLASH PERCENT CARET EQ COMPARISON OP STRAY MALFORMED EOF
    }
    Reserved {
        ALL ANALYSE ANALYZE AND ANY ARRAY AS ASC ASYMMETRIC BOTH CASE CAST CHECK COLLATE COLUMN CONSTRAINT CREATE
        CURRENT_CATALOG CURRENT_DATE CURRENT_ROLE CURRENT_TIME CURRENT_TIMESTAMP CURRENT_USER DEFAULT DEFERRABLE DESC
        DISTINCT DO ELSE END EXCEPT FALSE FETCH FOR FOREIGN FROM GRANT GROUP HAVING IN INITIALLY INTERSECT INTO
        LATERAL LEADING LIMIT LOCALTIME LOCALTIMESTAMP NOT NULL OFFSET ON ONLY OR ORDER PLACING PRIMARY REFERENCES
        RETURNING SELECT SESSION_USER SOME SYMMETRIC SYSTEM_USER TABLE THEN TO TRAILING TRUE UNION UNIQUE USER USING
        VARIADIC WHEN WHERE WINDOW WITH
    }
    TypeOrFunction {
        AUTHORIZATION BINARY COLLATION CONCURRENTLY CROSS CURRENT_SCHEMA FREEZE FULL ILIKE INNER IS ISNULL JOIN LEFT
        LIKE NATURAL NOTNULL OUTER OVERLAPS RIGHT SIMILAR TABLESAMPLE VERBOSE
    }
    ColumnName {
        BETWEEN BIGINT BIT BOOLEAN CHAR CHARACTER COALESCE DEC DECIMAL EXISTS EXTRACT FLOAT GREATEST GROUPING INOUT
        INT INTEGER INTERVAL JSON JSON_ARRAY JSON_ARRAYAGG JSON_EXISTS JSON_OBJECT JSON_OBJECTAGG JSON_QUERY
        JSON_SCALAR JSON_SERIALIZE JSON_TABLE JSON_VALUE LEAST MERGE_ACTION NATIONAL NCHAR NONE NORMALIZE NULLIF
        NUMERIC OUT OVERLAY POSITION PRECISION REAL ROW SETOF SMALLINT SUBSTRING TIME TIMESTAMP TREAT TRIM VALUES
        VARCHAR XMLATTRIBUTES XMLCONCAT XMLELEMENT XMLEXISTS XMLFOREST XMLNAMESPACES XMLPARSE XMLPI XMLROOT
        XMLSERIALIZE XMLTABLE
    }
    Unreserved {
        ABORT ABSENT ABSOLUTE ACCESS ACTION ADD ADMIN AFTER AGGREGATE ALSO ALTER ALWAYS ASENSITIVE ASSERTION
        ASSIGNMENT AT ATOMIC ATTACH ATTRIBUTE BACKWARD BEFORE BEGIN BREADTH BY CACHE CALL CALLED CASCADE CASCADED
        CATALOG CHAIN CHARACTERISTICS CHECKPOINT CLASS CLOSE CLUSTER COLUMNS COMMENT COMMENTS COMMIT COMMITTED
        COMPRESSION CONDITIONAL CONFIGURATION CONFLICT CONNECTION CONSTRAINTS CONTENT CONTINUE CONVERSION COPY COST
        CSV CUBE CURRENT CURSOR CYCLE DATA DATABASE DAY DEALLOCATE DECLARE DEFAULTS DEFERRED DEFINER DELETE DELIMITER
        DELIMITERS DEPENDS DEPTH DETACH DICTIONARY DISABLE DISCARD DOCUMENT DOMAIN DOUBLE DROP EACH EMPTY ENABLE
        ENCODING ENCRYPTED ENFORCED ENUM ERROR ESCAPE EVENT EXCLUDE EXCLUDING EXCLUSIVE EXECUTE EXPLAIN EXPRESSION
        EXTENSION EXTERNAL FAMILY FILTER FINALIZE FIRST FOLLOWING FORCE FORMAT FORWARD FUNCTION FUNCTIONS GENERATED
        GLOBAL GRANTED GROUPS HANDLER HEADER HOLD HOUR IDENTITY IF IMMEDIATE IMMUTABLE IMPLICIT IMPORT INCLUDE
        INCLUDING INCREMENT INDENT INDEX INDEXES INHERIT INHERITS INLINE INPUT INSENSITIVE INSERT INSTEAD INVOKER
        ISOLATION KEEP KEY KEYS LABEL LANGUAGE LARGE LAST LEAKPROOF LEVEL LISTEN LOAD LOCAL LOCATION LOCK LOCKED
        LOGGED MAPPING MATCH MATCHED MATERIALIZED MAXVALUE MERGE METHOD MINUTE MINVALUE MODE MONTH MOVE NAME NAMES
        NESTED NEW NEXT NFC NFD NFKC NFKD NO NORMALIZED NOTHING NOTIFY NOWAIT NULLS OBJECT OBJECTS OF OFF OIDS OLD
        OMIT OPERATOR OPTION OPTIONS ORDINALITY OTHERS OVER OVERRIDING OWNED OWNER PARALLEL PARAMETER PARSER PARTIAL
        PARTITION PASSING PASSWORD PATH PERIOD PLAN PLANS POLICY PRECEDING PREPARE PREPARED PRESERVE PRIOR PRIVILEGES
        PROCEDURAL PROCEDURE PROCEDURES PROGRAM PUBLICATION QUOTE QUOTES RANGE READ REASSIGN RECURSIVE REF
        REFERENCING REFRESH REINDEX RELATIVE RELEASE RENAME REPEATABLE REPLACE REPLICA RESET RESTART RESTRICT RETURN
        RETURNS REVOKE ROLE ROLLBACK ROLLUP ROUTINE ROUTINES ROWS RULE SAVEPOINT SCALAR SCHEMA SCHEMAS SCROLL SEARCH
        SECOND SECURITY SEQUENCE SEQUENCES SERIALIZABLE SERVER SESSION SET SETS SHARE SHOW SIMPLE SKIP SNAPSHOT
        SOURCE SQL STABLE STANDALONE START STATEMENT STATISTICS STDIN STDOUT STORAGE STORED STRICT STRING STRIP
        SUBSCRIPTION SUPPORT SYSID SYSTEM TABLES TABLESPACE TARGET TEMP TEMPLATE TEMPORARY TEXT TIES TRANSACTION
        TRANSFORM TRIGGER TRUNCATE TRUSTED TYPE TYPES UESCAPE UNBOUNDED UNCOMMITTED UNCONDITIONAL UNENCRYPTED UNKNOWN
        UNLISTEN UNLOGGED UNTIL UPDATE VACUUM VALID VALIDATE VALIDATOR VALUE VARYING VERSION VIEW VIEWS VIRTUAL
        VOLATILE WHITESPACE WITHIN WITHOUT WORK WRAPPER WRITE XML YEAR YES ZONE
    }
}

const SLOT_COUNT: usize = 4096;
const EMPTY: u16 = u16::MAX;

/// An open-addressing table of indexes into `KEYWORDS`, sparse enough that most lookups probe once.
static SLOTS: [u16; SLOT_COUNT] = {
    let mut slots = [EMPTY; SLOT_COUNT];
    let mut index = 0;
    while index < KEYWORDS.len() {
        let mut slot = first_slot(KEYWORDS[index].0.as_bytes());
        while slots[slot] != EMPTY {
            slot = (slot + 1) % SLOT_COUNT;
        }
        slots[slot] = index as u16;
        index += 1;
    }
    slots
};

const fn first_slot(word: &[u8]) -> usize {
    let mut hash = 0usize;
    let mut i = 0;
    while i < word.len() {
        hash = hash.wrapping_mul(31).wrapping_add((word[i] | 0x20) as usize);
        i += 1;
    }
    hash % SLOT_COUNT
}

impl Kind {
    /// The keyword that `word` spells in any case, or `IDENT`.
    pub fn of_word(word: &[u8]) -> Kind {
        let mut slot = first_slot(word);
        while let Some(&(text, kind, _)) = KEYWORDS.get(usize::from(SLOTS[slot])) {
            if text.as_bytes().eq_ignore_ascii_case(word) {
                return kind;
            }
            slot = (slot + 1) % SLOT_COUNT;
        }
        Kind::IDENT
    }

    pub fn category(self) -> Option<Category> {
        KEYWORDS.get(self as usize).map(|keyword| keyword.2)
    }

    pub fn is_identifier(self) -> bool {
        matches!(self, Kind::IDENT | Kind::QUOTED_IDENT | Kind::UNICODE_IDENT)
    }

    pub fn is_string(self) -> bool {
        matches!(self, Kind::STRING_LIT | Kind::ESCAPE_STRING | Kind::UNICODE_STRING | Kind::DOLLAR_STRING)
    }

    /// Whether it can name a column, a table and most other things.
    pub fn is_name(self) -> bool {
        self.is_identifier() || matches!(self.category(), Some(Category::Unreserved | Category::ColumnName))
    }

    pub fn is_type_or_function_name(self) -> bool {
        self.is_identifier() || matches!(self.category(), Some(Category::Unreserved | Category::TypeOrFunction))
    }

    pub fn is_non_reserved(self) -> bool {
        self.is_label() && self.category() != Some(Category::Reserved)
    }

    /// Whether it is a name after `AS` or a dot, where any keyword will do.
    pub fn is_label(self) -> bool {
        self.is_identifier() || self.category().is_some()
    }

    /// Whether it can name a result column without `AS`.
    #[rustfmt::skip]
    pub fn is_bare_label(self) -> bool {
        use Kind::*;
        self.is_label() && !matches!(
            self,
            ARRAY | AS | CHAR | CHARACTER | CREATE | DAY | EXCEPT | FETCH | FILTER | FOR | FROM | GRANT | GROUP | HAVING
                | HOUR | INTERSECT | INTO | ISNULL | LIMIT | MINUTE | MONTH | NOTNULL | OFFSET | ON | ORDER | OVER
                | OVERLAPS | PRECISION | RETURNING | SECOND | TO | UNION | VARYING | WHERE | WINDOW | WITH | WITHIN
                | WITHOUT | YEAR
        )
    }
}

/// A row of `pg_get_keywords()`.
#[derive(Clone, Debug)]
pub struct Keyword {
    pub word: String,
    pub category: Category,
    pub bare_label: bool,
}

/// Every keyword, in alphabetical order.
pub fn keywords() -> Vec<Keyword> {
    let describe = |&(word, kind, category): &(&str, Kind, Category)| Keyword {
        word: word.to_ascii_lowercase(),
        category,
        bare_label: kind.is_bare_label(),
    };
    let mut all: Vec<_> = KEYWORDS.iter().map(describe).collect();
    all.sort_by(|a, b| a.word.cmp(&b.word));
    all
}
