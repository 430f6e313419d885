const ESC = "\x1b"

/** A private mode that is set or reset, as in `ESC [ ? 1049 h`, or the keypad's mode. */
const SWITCH = new RegExp(`${ESC}(?:\\[\\?([\\d;]{1,60})([hl])|([=>]))`, "g")
const LONGEST_SWITCH = 64

const OTHER_SCREENS = ["47", "1047", "1049"]
/** Line wrapping and a visible cursor. */
const USUALLY_ON = ["7", "25"]
/** Cursor keys, the mouse, focus reports, bracketed paste and held-back drawing. The screens come last. */
const USUALLY_OFF = ["1", "1000", "1002", "1003", "1004", "1005", "1006", "1015", "2004", "2026", ...OTHER_SCREENS]

/**
 * Follows what a program switches on in a terminal, to undo it if the program is cut off. Undoing everything blindly
 * will not do: leaving a second screen that was never entered makes the cursor jump.
 */
export class ScreenModes {
  private readonly isOn = new Map<string, boolean>()
  private isKeypadOn = false
  /** A switch may be split between two pieces of output. Seeing one twice does no harm. */
  private tail = ""

  see(bytes: Buffer): void {
    const text = this.tail + bytes.toString("latin1")
    for (const [, modes, letter, keypad] of text.matchAll(SWITCH)) {
      if (keypad !== undefined) this.isKeypadOn = keypad === "="
      for (const mode of modes?.split(";") ?? [])
        if (USUALLY_ON.includes(mode) || USUALLY_OFF.includes(mode)) this.isOn.set(mode, letter === "h")
    }
    this.tail = text.slice(-LONGEST_SWITCH)
  }

  /** What to print to put the terminal back. It is empty after a program that cleared up. */
  undo(): string {
    const switches = [
      OTHER_SCREENS.some((mode) => this.isOn.get(mode)) ? `${ESC}[r` : "",
      ...USUALLY_ON.map((mode) => (this.isOn.get(mode) === false ? `${ESC}[?${mode}h` : "")),
      ...USUALLY_OFF.map((mode) => (this.isOn.get(mode) ? `${ESC}[?${mode}l` : "")),
      this.isKeypadOn ? `${ESC}>` : "",
    ].join("")
    return switches && `${switches}${ESC}[0m`
  }
}
