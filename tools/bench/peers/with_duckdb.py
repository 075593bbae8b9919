"""A peer: DuckDB keeps the first line of each change, in order. Usage: with_duckdb.py FORM FILE"""

import sys

import duckdb

ENVELOPES = {"bare": "line", "kcat": "line ->> '$.payload'", "schema": "line"}


def main(form: str, path: str) -> None:
    root = "$.payload" if form == "schema" else "$"
    fields = [f"{root}.{field}" for field in ("source.lsn", "op", "before", "after")]
    duckdb.execute("SET enable_progress_bar = false")
    duckdb.execute(
        f"""
        COPY (
            WITH lines AS MATERIALIZED (
                SELECT row_number() OVER () AS number, json::VARCHAR AS line FROM read_ndjson_objects($path)
            )
            SELECT line FROM lines
            WHERE number IN (SELECT min(number) FROM lines GROUP BY json_extract_string({ENVELOPES[form]}, {fields}))
            ORDER BY number
        ) TO '/dev/stdout' (HEADER false, QUOTE '', ESCAPE '', DELIMITER '\t', USE_TMP_FILE false)
        """,
        {"path": path},
    )


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2])
