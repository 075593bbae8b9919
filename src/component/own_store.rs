//! The store that the host provides through `wit/store.wit`.

use super::bindings::floodmark::cdc::store as imported;
use crate::store::{Pair, Store, StoreError, Write};

pub struct HostStore;

impl Store for HostStore {
    fn get(&mut self, keys: &[Vec<u8>]) -> Result<Vec<Option<Vec<u8>>>, StoreError> {
        imported::get(keys).map_err(StoreError)
    }

    fn scan(&mut self, prefix: &[u8], start: &[u8], limit: u32) -> Result<Vec<Pair>, StoreError> {
        imported::scan(prefix, start, limit).map_err(StoreError)
    }

    fn write(&mut self, batch: Vec<Write>) -> Result<(), StoreError> {
        imported::write(&batch).map_err(StoreError)
    }
}
