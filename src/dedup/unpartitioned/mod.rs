//! A filter for hosts that name no partition.
