import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

/** Stands between the service and one of our own servers, so that a test can cut or freeze the line. */
export async function startLine(target: string) {
  const url = new URL(target);
  const port = Number(url.port);
  const sockets = new Set<Socket>();
  const stranded = new WeakSet<Socket>();
  let state: 'up' | 'cut' | 'frozen' = 'up';

  const server = createServer((near) => {
    if (state === 'cut') return void near.destroy();
    const far = connect(port, '127.0.0.1');
    for (const [from, to] of [
      [near, far],
      [far, near],
    ] as const) {
      sockets.add(from.setNoDelay());
      const hangUp = () => stranded.has(from) || to.destroy();
      from.on('data', (bytes) => stranded.has(from) || to.write(bytes));
      from.on('error', hangUp);
      from.on('close', () => {
        sockets.delete(from);
        hangUp();
      });
      if (state === 'frozen') from.pause();
    }
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  url.port = String((server.address() as AddressInfo).port);

  const become = (next: typeof state, change: (socket: Socket) => void) => () => {
    state = next;
    sockets.forEach(change);
  };
  const cut = become('cut', (socket) => socket.destroy());
  return {
    url: url.href,
    cut,
    freeze: become('frozen', (socket) => socket.pause()),
    mend: become('up', (socket) => socket.resume()),
    /** The open connections pass nothing more, not even their end. New ones work. */
    strand: become('up', (socket) => stranded.add(socket)),
    async close() {
      cut();
      await once(server.close(), 'close');
    },
  };
}
