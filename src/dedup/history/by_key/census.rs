//! Finds out that a topic has several partitions: two different keys come at one offset.

use super::entry::Offset;
use crate::change::RowId;

const SAMPLES: usize = 256;
const OFFSETS_PER_SAMPLE: Offset = 8;

#[derive(Debug)]
pub struct Census {
    /// Empty once there is proof.
    samples: Vec<Option<(Offset, RowId)>>,
}

impl Census {
    pub fn new() -> Self {
        Self { samples: vec![None; SAMPLES] }
    }

    pub fn note(&mut self, offset: Offset, row: RowId) {
        let slot = (offset / OFFSETS_PER_SAMPLE) as usize % SAMPLES;
        let Some(sample) = self.samples.get_mut(slot).filter(|_| offset.is_multiple_of(OFFSETS_PER_SAMPLE)) else {
            return;
        };
        if sample.replace((offset, row)).is_some_and(|earlier| earlier.0 == offset && earlier.1 != row) {
            self.samples.clear();
        }
    }

    pub fn proves_several_partitions(&self) -> bool {
        self.samples.is_empty()
    }
}
