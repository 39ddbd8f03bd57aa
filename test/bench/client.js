// Raw sockets and ready-made bytes, since the client shares its cores with what it measures.
import { once } from 'node:events';
import { connect } from 'node:net';
import { interrupted } from './interruption.js';

export const CONNECTIONS = 64;
const SILENCE_MS_MAX = 60_000;

/** Gives the body, or null while more is to come. The text is latin1: one character a byte. */
function bodyOf(response) {
  const headEnd = response.indexOf('\r\n\r\n');
  if (headEnd < 0) return null;
  const length = /\r\ncontent-length: (\d+)/i.exec(response)?.[1];
  if (length === undefined) throw new Error(`An answer has no Content-Length:\n${response}`);
  const body = response.slice(headEnd + 4);
  if (body.length < Number(length)) return null;
  if (!response.startsWith('HTTP/1.1 200')) throw new Error(`A request failed:\n${response}`);
  return body;
}

function converse(socket, takeIndex, requests, onAnswer) {
  return new Promise((resolve, reject) => {
    let index, sentAt, response;
    const sendNext = () => {
      interrupted.throwIfAborted();
      index = takeIndex();
      if (index === null) return resolve();
      response = '';
      sentAt = performance.now();
      socket.write(requests[index]);
    };
    socket.on('data', (bytes) => {
      try {
        response += bytes.toString('latin1');
        const body = bodyOf(response);
        if (body === null) return;
        onAnswer(body, index, performance.now() - sentAt);
        sendNext();
      } catch (error) {
        reject(error);
      }
    });
    socket.on('error', reject);
    socket.on('close', () => reject(new Error('The service closed a connection')));
    socket.setTimeout(SILENCE_MS_MAX, () => reject(new Error('The service does not answer')));
    sendNext();
  });
}

/** Each connection has one request under way. Any answer but 200 ends the run. */
async function drive(port, requests, onAnswer, hasMore) {
  const sockets = Array.from({ length: CONNECTIONS }, () =>
    connect({ host: '127.0.0.1', port, noDelay: true }),
  );
  try {
    await Promise.all(sockets.map((socket) => once(socket, 'connect')));
    const startedAt = performance.now();
    let sent = 0;
    const takeIndex = () => (hasMore(sent, startedAt) ? sent++ % requests.length : null);
    await Promise.all(sockets.map((socket) => converse(socket, takeIndex, requests, onAnswer)));
    return { startedAt, perSecond: (sent * 1000) / (performance.now() - startedAt) };
  } finally {
    for (const socket of sockets) socket.destroy();
  }
}

export function sendEach(port, requests, onAnswer = () => {}) {
  return drive(port, requests, onAnswer, (sent) => sent < requests.length);
}

export function sendRepeatedly(port, requests, ms, onAnswer) {
  return drive(port, requests, onAnswer, (_, startedAt) => performance.now() - startedAt < ms);
}
