//! The tables of a state file.

use redb::TableDefinition;

pub(super) const PAIRS: TableDefinition<&[u8], &[u8]> = TableDefinition::new("floodmark.pairs");
/// Marks the file as floodmark's, and holds the version of this layout of tables.
pub(super) const FORMAT: TableDefinition<(), u32> = TableDefinition::new("floodmark.format");
pub(super) const FORMAT_VERSION: u32 = 1;
