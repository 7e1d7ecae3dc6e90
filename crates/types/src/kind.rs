//! The table of built-in types.

use serde::{Deserialize, Serialize};

use crate::{Oid, Type};

/// The groups within which overload resolution looks for a preferred type. The value is `pg_type.typcategory`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(u8)]
pub enum Category {
    Array = b'A',
    Boolean = b'B',
    Composite = b'C',
    DateTime = b'D',
    Enum = b'E',
    Network = b'I',
    Numeric = b'N',
    Pseudo = b'P',
    String = b'S',
    Timespan = b'T',
    User = b'U',
    Unknown = b'X',
    Internal = b'Z',
}

pub(crate) struct Builtin {
    pub kind: Kind,
    pub oid: Oid,
    /// Zero if there is no array of this type.
    pub array_oid: Oid,
    pub name: &'static str,
    pub sql_name: &'static str,
    pub length: i16,
    pub category: Category,
}

macro_rules! builtin_types {
    ($($kind:ident $constant:ident $oid:literal $array:literal $name:literal $sql:literal $length:literal $category:ident;)*) => {
        /// What a type is, once domains are looked through.
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
        pub enum Kind {
            $($kind,)*
            Enum,
            /// A table's row type, or one made by `CREATE TYPE ... AS`. An anonymous row is a `Record`.
            Composite,
            /// Any array, `int2vector` and `oidvector` included.
            Array,
        }

        /// In the order of [`Kind`].
        pub(crate) const BUILTINS: &[Builtin] = &[$(Builtin {
            kind: Kind::$kind,
            oid: $oid,
            array_oid: $array,
            name: $name,
            sql_name: $sql,
            length: $length,
            category: Category::$category,
        },)*];

        impl Type {
            $(pub const $constant: Type = Type::scalar($oid, Kind::$kind);)*
        }
    };
}

builtin_types! {
    Bool BOOL 16 1000 "bool" "boolean" 1 Boolean;
    Bytea BYTEA 17 1001 "bytea" "bytea" -1 User;
    Char CHAR 18 1002 "char" "\"char\"" 1 Internal;
    Name NAME 19 1003 "name" "name" 64 String;
    Int8 INT8 20 1016 "int8" "bigint" 8 Numeric;
    Int2 INT2 21 1005 "int2" "smallint" 2 Numeric;
    Int4 INT4 23 1007 "int4" "integer" 4 Numeric;
    RegProc REGPROC 24 1008 "regproc" "regproc" 4 Numeric;
    Text TEXT 25 1009 "text" "text" -1 String;
    Oid OID 26 1028 "oid" "oid" 4 Numeric;
    Tid TID 27 1010 "tid" "tid" 6 User;
    Xid XID 28 1011 "xid" "xid" 4 User;
    Cid CID 29 1012 "cid" "cid" 4 User;
    Json JSON 114 199 "json" "json" -1 User;
    NodeTree PG_NODE_TREE 194 0 "pg_node_tree" "pg_node_tree" -1 Internal;
    Cidr CIDR 650 651 "cidr" "cidr" -1 Network;
    Float4 FLOAT4 700 1021 "float4" "real" 4 Numeric;
    Float8 FLOAT8 701 1022 "float8" "double precision" 8 Numeric;
    Unknown UNKNOWN 705 0 "unknown" "unknown" -2 Unknown;
    Inet INET 869 1041 "inet" "inet" -1 Network;
    AclItem ACLITEM 1033 1034 "aclitem" "aclitem" 16 User;
    BpChar BPCHAR 1042 1014 "bpchar" "character" -1 String;
    Varchar VARCHAR 1043 1015 "varchar" "character varying" -1 String;
    Date DATE 1082 1182 "date" "date" 4 DateTime;
    Time TIME 1083 1183 "time" "time without time zone" 8 DateTime;
    Timestamp TIMESTAMP 1114 1115 "timestamp" "timestamp without time zone" 8 DateTime;
    TimestampTz TIMESTAMPTZ 1184 1185 "timestamptz" "timestamp with time zone" 8 DateTime;
    Interval INTERVAL 1186 1187 "interval" "interval" 16 Timespan;
    TimeTz TIMETZ 1266 1270 "timetz" "time with time zone" 12 DateTime;
    Numeric NUMERIC 1700 1231 "numeric" "numeric" -1 Numeric;
    RegProcedure REGPROCEDURE 2202 2207 "regprocedure" "regprocedure" 4 Numeric;
    RegOper REGOPER 2203 2208 "regoper" "regoper" 4 Numeric;
    RegOperator REGOPERATOR 2204 2209 "regoperator" "regoperator" 4 Numeric;
    RegClass REGCLASS 2205 2210 "regclass" "regclass" 4 Numeric;
    RegType REGTYPE 2206 2211 "regtype" "regtype" 4 Numeric;
    Record RECORD 2249 2287 "record" "record" -1 Pseudo;
    Cstring CSTRING 2275 1263 "cstring" "cstring" -2 Pseudo;
    Any ANY 2276 0 "any" "\"any\"" 4 Pseudo;
    AnyArray ANYARRAY 2277 0 "anyarray" "anyarray" -1 Pseudo;
    Void VOID 2278 0 "void" "void" 4 Pseudo;
    Trigger TRIGGER 2279 0 "trigger" "trigger" 4 Pseudo;
    Internal INTERNAL 2281 0 "internal" "internal" 8 Pseudo;
    AnyElement ANYELEMENT 2283 0 "anyelement" "anyelement" 4 Pseudo;
    AnyNonArray ANYNONARRAY 2776 0 "anynonarray" "anynonarray" 4 Pseudo;
    Uuid UUID 2950 2951 "uuid" "uuid" 16 User;
    Lsn PG_LSN 3220 3221 "pg_lsn" "pg_lsn" 8 User;
    AnyEnum ANYENUM 3500 0 "anyenum" "anyenum" 4 Pseudo;
    Jsonb JSONB 3802 3807 "jsonb" "jsonb" -1 User;
    JsonPath JSONPATH 4072 4073 "jsonpath" "jsonpath" -1 User;
    RegNamespace REGNAMESPACE 4089 4090 "regnamespace" "regnamespace" 4 Numeric;
    RegRole REGROLE 4096 4097 "regrole" "regrole" 4 Numeric;
    RegCollation REGCOLLATION 4191 4192 "regcollation" "regcollation" 4 Numeric;
    Xid8 XID8 5069 271 "xid8" "xid8" 8 User;
    AnyCompatible ANYCOMPATIBLE 5077 0 "anycompatible" "anycompatible" 4 Pseudo;
    AnyCompatibleArray ANYCOMPATIBLEARRAY 5078 0 "anycompatiblearray" "anycompatiblearray" -1 Pseudo;
    AnyCompatibleNonArray ANYCOMPATIBLENONARRAY 5079 0 "anycompatiblenonarray" "anycompatiblenonarray" 4 Pseudo;
}

impl Kind {
    pub(crate) fn builtin(self) -> Option<&'static Builtin> {
        BUILTINS.get(self as usize)
    }

    /// Whether it is one of the aliases of `oid` that print as an object's name.
    pub fn is_reg(self) -> bool {
        use Kind::*;
        matches!(
            self,
            RegProc | RegProcedure | RegOper | RegOperator | RegClass | RegType | RegNamespace | RegRole | RegCollation
        )
    }

    pub fn is_polymorphic(self) -> bool {
        use Kind::*;
        matches!(
            self,
            AnyElement | AnyArray | AnyNonArray | AnyEnum | AnyCompatible | AnyCompatibleArray | AnyCompatibleNonArray
        )
    }
}
