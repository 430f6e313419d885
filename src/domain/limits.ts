export const MB = 1024 * 1024

/** The most files in one selection, or in one pull. */
export const MOST_FILES = 1_000_000

/** The largest frame on the wire, packed or not. It holds the list of a tree of `MOST_FILES` files. */
export const MOST_FRAME_BYTES = 256 * MB

/** Of the JUnit reports that one run wrote. */
export const MOST_REPORT_BYTES = 64 * MB
export const MOST_REPORTS = 20_000

/** Of one group. Each has a process of its own here, such as ssh. */
export const MOST_BOXES = 64

/** Stale files are counted up to here. */
export const MOST_STALE_COUNTED = 1000

/** How many sent paths a result or an error lists. */
export const SENT_PATHS_SHOWN = 50

/** How many paths any other list shows. */
export const PATHS_SHOWN = 20
