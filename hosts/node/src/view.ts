import { checkRecords } from "./check-records.js";
import * as check from "./check.js";
import { fromReading, fromSurvivor, fromWatermark, toChange, toPartitions } from "./convert-partitions.js";
import type { ComponentOptions, Schemas } from "./options.js";
import type { Change, Delta, Partition, Reading, ViewSummary, Watermark } from "./partitions.js";
import type { AnyRecord, Origin } from "./records.js";
import { answerAll, checkSchemas } from "./schemas.js";
import { Session } from "./session.js";
import type { State } from "./store.js";

/** @internal */
export const subjectOf = (view: string): string => `the view ${JSON.stringify(view)}`;

/** The watermarks of one materialized view: which of its partitions a change still has to recompute. */
export class View {
  readonly name: string;
  readonly #session: Session<void>;
  readonly #schemas?: Schemas;

  constructor(state: State, name: string, options: ComponentOptions = {}) {
    check.knownOptions(options, ["schemas", "memoryLimitBytes"]);
    this.name = check.text(name, "the view's name");
    this.#schemas = checkSchemas(options.schemas);
    this.#session = new Session(state, subjectOf(name), options.memoryLimitBytes, ({ schemas }) => {
      if (this.#schemas) schemas.enable();
    });
  }

  /** Lists a state's views, by name. */
  static list(state: State): ViewSummary[] {
    return Session.once(state, "the list of views", ({ watermarks }) => watermarks.views()).map((view) => ({
      name: view.name,
      partitions: Number(view.partitions),
      oldest: fromWatermark(view.oldest),
    }));
  }

  /** Reads Debezium's records, taking their partitions from `columns`, such as `region` or `day(created_at)`. */
  read(columns: readonly string[], records: readonly AnyRecord[], origin?: Origin): Reading[] {
    const [names, checked] = [check.texts(columns, "columns"), checkRecords(records, origin, (record) => record)];
    return this.#session.run((instance) => {
      const readings: Reading[] = [];
      answerAll(instance, this.#schemas, checked.length, (first, end) => {
        const piece = instance.call(({ watermarks }) => watermarks.read(names, checked.slice(first, end)));
        for (const reading of piece) readings.push(fromReading(reading));
        return piece.length;
      });
      return readings;
    });
  }

  /** Returns what is left to recompute, and advances its watermarks at once. `judge` and `commit` survive a crash in between. */
  suppress(sourceTs: check.Integer, delta: Delta): Delta | undefined {
    const change = toChange({ sourceTs, delta });
    return fromSurvivor(
      this.#session.call((_, { watermarks }) => watermarks.suppress(this.name, change.sourceTs, change.delta)),
    );
  }

  /** Returns what `suppress` would for each change in turn, and stores nothing. */
  judge(changes: readonly Change[]): (Delta | undefined)[] {
    const checked = check.list(changes, "changes", toChange);
    return this.#session.call((_, { watermarks }) => watermarks.judge(this.name, checked)).map(fromSurvivor);
  }

  /** Advances the watermarks. Call it with the changes that were judged, once they are recomputed. */
  commit(changes: readonly Change[]): void {
    const checked = check.list(changes, "changes", toChange);
    this.#session.call((_, { watermarks }) => watermarks.commit(this.name, checked));
  }

  /** Returns the least watermark, if the view has any. */
  oldest(): Watermark | undefined {
    return fromWatermark(this.#session.call((_, { watermarks }) => watermarks.oldest(this.name)));
  }

  /** Removes the watermarks of some partitions, and returns how many had one. */
  forget(partitions: readonly Partition[]): number {
    const checked = toPartitions(partitions);
    return Number(this.#session.call((_, { watermarks }) => watermarks.forget(this.name, checked)));
  }

  /** Removes the watermarks below `sourceTs`, and returns how many there were. */
  forgetOlder(sourceTs: check.Integer): number {
    const bound = check.integer(sourceTs, "sourceTs", check.S64);
    return Number(this.#session.call((_, { watermarks }) => watermarks.forgetOlder(this.name, bound)));
  }

  /** Removes the whole view, even a damaged one. */
  forgetView(): void {
    this.#session.call((_, { watermarks }) => watermarks.forgetView(this.name));
  }

  /** Closes the state, if it was given as a path. */
  close(): void {
    this.#session.close();
  }

  [Symbol.dispose](): void {
    this.close();
  }
}
