/** All that we use of Next.js, so that building this package does not need it. */
declare module "next/server.js" {
  export function after(task: () => unknown): void;
}
