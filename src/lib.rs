//! The rules of floodmark. They do no I/O and read no clock; all state goes through [`store::Store`].

pub mod coordinates;
pub mod store;
pub mod watermarks;
