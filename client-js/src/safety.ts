/** Tracking must never be the reason that an app fails. */

export function warn(message: string, ...details: unknown[]): void {
  console.warn("Tokenbook: %s", message, ...details);
}

/** Runs `step`. A failure is logged, and gives undefined. */
export function safely<T>(step: () => T): T | undefined {
  try {
    return step();
  } catch (error) {
    warn("a step of tracking failed; the app is not affected.", error);
    return undefined;
  }
}
