//! As much of the session as a worker thread can have.

use std::collections::HashMap;
use std::sync::Arc;

use spatedb_types::{Context, Kind, Oid, Settings, Type, UserType, UserTypeShape};

/// A copy of the session's settings and clock, and of the user-defined types that a table holds.
pub(crate) struct DetachedContext {
    settings: Settings,
    transaction_time: i64,
    statement_time: i64,
    user_types: HashMap<Oid, Arc<UserType>>,
}

impl DetachedContext {
    pub fn new(cx: &dyn Context) -> Self {
        let (transaction_time, statement_time) = (cx.transaction_time(), cx.statement_time());
        Self { settings: cx.settings().clone(), transaction_time, statement_time, user_types: HashMap::new() }
    }

    /// Learns a type. False if its values can be read or printed only by the session, which alone can check a
    /// domain or look up a name.
    pub fn admit(&mut self, ty: Type, cx: &dyn Context) -> bool {
        if ty.is_domain() {
            return false;
        }
        if let Some(element) = ty.element() {
            return self.admit(element, cx);
        }
        if !matches!(ty.kind(), Kind::Enum | Kind::Composite) {
            return !ty.kind().is_reg() && ty.kind() != Kind::Record;
        }
        let Some(user_type) = cx.user_type(ty.oid()) else { return false };
        self.user_types.insert(ty.oid(), user_type.clone());
        match &user_type.shape {
            UserTypeShape::Composite(fields) => fields.iter().all(|field| self.admit(field.ty, cx)),
            _ => true,
        }
    }
}

impl Context for DetachedContext {
    fn settings(&self) -> &Settings {
        &self.settings
    }

    fn transaction_time(&self) -> i64 {
        self.transaction_time
    }

    fn statement_time(&self) -> i64 {
        self.statement_time
    }

    fn user_type(&self, oid: Oid) -> Option<Arc<UserType>> {
        self.user_types.get(&oid).cloned()
    }
}
