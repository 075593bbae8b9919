import { dataLines } from "./support.js";

const STRING_OR_LONG_INTEGER = /"(?:[^"\\]|\\.)*"|-?\d{16,}/g;

/** Parses JSON whose integers take 64 bits. As in the package, those that are not safe become bigints. */
export function parseExactly<T>(json: string): T {
  const marked = json.replace(STRING_OR_LONG_INTEGER, (token) =>
    token.startsWith('"') || Number.isSafeInteger(Number(token)) ? token : `{"bigint":"${token}"}`,
  );
  return JSON.parse(marked, (_, value: { bigint?: string } | null) =>
    value?.bigint ? BigInt(value.bigint) : value,
  ) as T;
}

export const vectors = <T>(name: string): T[] => dataLines(`vectors/${name}`).map((line) => parseExactly<T>(line));
