//! floodmark as a Redpanda data transform.
