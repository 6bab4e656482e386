import { context } from "esbuild";

export interface Server {
  url: string;
  stop(): Promise<void>;
}

/** Serves the files of `folder` to this machine alone. Port 0 means any that is free. */
export async function serve(folder: string, port: number): Promise<Server> {
  const server = await context({ logLevel: "silent" });
  try {
    const bound = await server.serve({ servedir: folder, host: "127.0.0.1", port });
    return { url: `http://localhost:${bound.port}/`, stop: () => server.dispose() };
  } catch (error) {
    await server.dispose();
    throw error;
  }
}
