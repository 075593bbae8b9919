import * as check from "./check.js";
import type { Instance } from "./instance.js";
import type { Schemas } from "./options.js";

/** After a stop, the rest of a batch goes in pieces, so that many new schemas do not each cost a copy of it all. */
const PIECE_RECORDS = 64;

export function checkSchemas(schemas: Schemas | undefined): Schemas | undefined {
  return schemas === undefined || typeof schemas === "function"
    ? schemas
    : check.refuse("schemas", "a function", schemas);
}

/** Answers for the id at which the last call stopped, and says whether there was one. */
export function supplyWanted(instance: Instance, schemas: Schemas | undefined): boolean {
  const id = schemas && instance.call((exports) => exports.schemas.wanted());
  if (!schemas || id === undefined) return false;
  const subject = instance.call((exports) => exports.schemas.wantedSubject());
  const texts = check.texts(check.synchronous(schemas(id, subject), "schemas"), `the texts of schema ${id}`);
  instance.call((exports) => exports.schemas.supply(id, texts));
  return true;
}

/** Has `ask` answer for `count` records. It gets the places to begin and end at, and says how many it answered. */
export function answerAll(
  instance: Instance,
  schemas: Schemas | undefined,
  count: number,
  ask: (first: number, end: number) => number,
): void {
  for (let answered = ask(0, count), hasStopped = false; answered < count;) {
    hasStopped = supplyWanted(instance, schemas) || hasStopped;
    answered += ask(answered, hasStopped ? Math.min(answered + PIECE_RECORDS, count) : count);
  }
}
