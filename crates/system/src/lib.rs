//! pg_catalog and the functions that read the catalog.
