//! The filter's store: a local copy of the state topic, whose writes are handed on to be produced.

use std::sync::mpsc::{self, Receiver, Sender};

use floodmark_host::stores::{Pair, Store, StoreError, Write};

pub struct Mirror {
    local: Box<dyn Store + Send>,
    written: Sender<Vec<Write>>,
}

/// What has been written to a mirror, and not yet to the topic.
pub struct Unsent(Receiver<Vec<Write>>);

impl Mirror {
    pub fn over(local: Box<dyn Store + Send>) -> (Self, Unsent) {
        let (written, unsent) = mpsc::channel();
        (Self { local, written }, Unsent(unsent))
    }
}

impl Unsent {
    pub fn take(&self) -> Vec<Write> {
        self.0.try_iter().flatten().collect()
    }
}

impl Store for Mirror {
    fn get(&mut self, keys: &[Vec<u8>]) -> Result<Vec<Option<Vec<u8>>>, StoreError> {
        self.local.get(keys)
    }

    fn scan(&mut self, prefix: &[u8], start: &[u8], limit: u32) -> Result<Vec<Pair>, StoreError> {
        self.local.scan(prefix, start, limit)
    }

    fn write(&mut self, batch: Vec<Write>) -> Result<(), StoreError> {
        self.local.write(batch.clone())?;
        self.written.send(batch).map_err(|_| StoreError("the state topic is closed".into()))
    }
}
