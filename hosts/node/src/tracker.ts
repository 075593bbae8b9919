import type * as wit from "../generated/interfaces/floodmark-cdc-watermarks.js";
import { checkRecords } from "./check-records.js";
import * as check from "./check.js";
import { fromDelta, fromReading, fromSurvivor, fromWatermark, toChange } from "./convert-partitions.js";
import { randomSeed } from "./instance.js";
import type { Schemas, TrackerOptions } from "./options.js";
import type { Change, Delta, Reading, Watermark } from "./partitions.js";
import type { AnyRecord, Origin } from "./records.js";
import { answerAll, checkSchemas } from "./schemas.js";
import { Session } from "./session.js";
import { trackerSettings } from "./settings.js";
import type { State } from "./store.js";
import { subjectOf } from "./view.js";

/** Follows one view through a stream. Judge records, recompute what they leave, and only then commit. */
export class Tracker {
  readonly #session: Session<wit.Tracker>;
  readonly #view: string;
  readonly #schemas?: Schemas;

  /** `columns` are those that the view is partitioned by, such as `region` or `day(created_at)`. */
  constructor(state: State, view: string, columns: readonly string[], options: TrackerOptions = {}) {
    const [names, named] = [check.texts(columns, "columns"), trackerSettings(options)];
    this.#view = check.text(view, "the view's name");
    this.#schemas = checkSchemas(options.schemas);
    this.#session = new Session(state, subjectOf(view), options.memoryLimitBytes, ({ watermarks, schemas }) => {
      if (this.#schemas) schemas.enable();
      return watermarks.Tracker.open(view, names, randomSeed(), named);
    });
  }

  /** Returns for each record what is left to recompute, which may be no partitions. */
  judge(records: readonly AnyRecord[], origin?: Origin): Reading[] {
    const checked = checkRecords(records, origin, (record) => record);
    return this.#session.judge((instance, tracker) => {
      const readings: Reading[] = [];
      answerAll(instance, this.#schemas, checked.length, (first, end) => {
        const piece = instance.call(() => tracker.judge(checked.slice(first, end)));
        for (const reading of piece) readings.push(fromReading(reading));
        return piece.length;
      });
      return readings;
    });
  }

  /** The same for changes whose partitions the caller knows. */
  judgeChanges(changes: readonly Change[]): (Delta | undefined)[] {
    const checked = check.list(changes, "changes", toChange);
    return this.#session
      .judge((instance, tracker) => instance.call(() => tracker.judgeChanges(checked)))
      .map(fromSurvivor);
  }

  /** Under `gather`, returns all that is left since the last commit, each partition once. */
  due(): Delta {
    return fromDelta(this.#session.call((tracker) => tracker.due()));
  }

  /** Says whether what waits for a commit takes all the memory that it should. */
  isFull(): boolean {
    return this.#session.call((tracker) => tracker.isFull());
  }

  /** Returns the least watermark at the last commit, if the view has any. */
  oldest(): Watermark | undefined {
    return fromWatermark(this.#session.call((_, { watermarks }) => watermarks.oldest(this.#view)));
  }

  /** Stores the watermarks, and where the rows are. */
  commit(): void {
    this.#session.call((tracker) => tracker.commit());
  }

  /** Forgets all that has been judged since the last commit. */
  rollback(): void {
    this.#session.call((tracker) => tracker.rollback());
  }

  /** Loses what was not committed, and closes the state if it was given as a path. */
  close(): void {
    this.#session.close();
  }

  [Symbol.dispose](): void {
    this.close();
  }
}
