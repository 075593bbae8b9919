//! Where a record sits in its log.
