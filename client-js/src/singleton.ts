/** One value for the process, even where a bundler such as Next.js loads this package several times. */
export function singleton<T>(name: string, create: () => T): T {
  const globals = globalThis as Record<symbol, T>;
  const key = Symbol.for(`tokenbook-client.${name}`);
  globals[key] ??= create();
  return globals[key];
}
