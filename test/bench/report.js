import { availableParallelism, cpus, totalmem } from 'node:os';
import { VERSION } from '../../dist/apps/ledgerhook/src/version.js';
import { CONNECTIONS } from './client.js';
import { BATCH_FIGURE, CLIENT_FORMS, FORMS } from './lookups.js';
import { PEER_PACKAGES } from './peer.js';
import { REDIS_VERSION } from './redis.js';
import { median } from './statistics.js';

const FIGURES = [
  ['events applied a second', 'eventsPerSecond', 0],
  ['CPU µs an event, Node', 'nodeMicros', 0],
  ['CPU µs an event, PostgreSQL', 'postgresMicros', 0],
  ['CPU µs an event, Redis', 'redisMicros', 0],
  ['webhook answer p50, ms', 'p50Ms', 1],
  ['webhook answer p99, ms', 'p99Ms', 1],
  ['webhook to changed lookup p50, ms', 'changeP50Ms', 1],
  ['webhook to changed lookup p99, ms', 'changeP99Ms', 1],
  ['webhook to changed lookup, worst, ms', 'changeMaxMs', 1],
  ['the flood is applied in, ms', 'floodMs', 0],
  ['peak RSS, MB', 'peakRssMb', 0],
  ['bytes stored an event', 'bytesPerEvent', 0],
  ['subscriptions ended wrong', 'wrongSubscriptions', 0],
  ...Object.keys(FORMS).map((form) => [`lookups a second, ${form}`, form, 0]),
  ...[BATCH_FIGURE, ...Object.keys(CLIENT_FORMS)].map((figure) => [figure, figure, 0]),
  ['constants a second', 'constantsPerSecond', 0],
];

const RATIOS = [
  ["events / the peer's", 'eventsPerSecond', 'eventsPerSecond'],
  ["p99 / the peer's", 'p99Ms', 'p99Ms'],
  ...Object.keys(FORMS).map((form) => [`${form} / the peer's query`, form, 'one feature']),
  ...Object.keys(FORMS).map((form) => [`${form} / a constant`, form, 'constantsPerSecond']),
];

export function formatted(value, digits = 0) {
  if (!Number.isFinite(value)) return '-';
  return value.toLocaleString('en-US', {
    minimumFractionDigits: digits,
    maximumFractionDigits: digits,
  });
}

/** One turn's figures, on one line. */
export function summary(result) {
  return FIGURES.filter(([, figure]) => Number.isFinite(result[figure]))
    .map(([label, figure, digits]) => `${label}: ${formatted(result[figure], digits)}`)
    .join('; ');
}

export function machine() {
  return `${availableParallelism()} cores (${cpus()[0]?.model}), ${formatted(totalmem() / 2 ** 30)} GiB, ${process.platform} ${process.arch}`;
}

export function aligned(rows) {
  const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => row[column].length)));
  const pad = (cell, column) =>
    column === 0 ? cell.padEnd(widths[0]) : cell.padStart(widths[column]);
  return rows.map((row) => row.map(pad).join('   '));
}

const middle = (values) => median(values.filter(Number.isFinite));

/** Each ratio is taken within a round. */
const ratio = (rounds, peerRounds, ours, theirs = ours) =>
  middle(rounds.map((result, round) => result[ours] / peerRounds?.[round][theirs]));

export function table({ name, load: { bodies, members, apiVersion }, rounds }, results, sides) {
  const row = (label, digits, valueOf) => [
    label,
    ...Object.values(results).map((side) => formatted(valueOf(side), digits)),
  ];
  const rows = [
    ...FIGURES.map(([label, figure, digits]) =>
      row(label, digits, (side) => middle(side.map((result) => result[figure]))),
    ),
    ...RATIOS.map(([label, ours, theirs]) =>
      row(label, 2, (side) =>
        side === results.peer ? NaN : ratio(side, results.peer, ours, theirs),
      ),
    ),
  ].filter(([, ...cells]) => cells.some((cell) => cell !== '-'));
  const meanBytes = bodies.reduce((sum, body) => sum + body.length, 0) / bodies.length;
  const whose = members
    ? `${formatted(members.length)} customers, ${apiVersion}`
    : 'one customer, while others sign up';
  return [
    `${name}: ${formatted(bodies.length)} events of ${formatted(meanBytes)} bytes on average (${whose}), ${rounds === 1 ? 'one round' : `medians of ${rounds} rounds`}`,
    ...aligned([['', ...Object.keys(results).map((side) => sides[side].title)], ...rows]),
  ].join('\n');
}

export function setting(postgres) {
  const redis = REDIS_VERSION ? `Redis ${REDIS_VERSION}` : 'no redis-server on PATH';
  return `${machine()}, ${CONNECTIONS} connections\nLedgerhook ${VERSION}, Node ${process.versions.node}, ${postgres}, ${redis}`;
}

/** The worst ratios of the default role, if it was measured beside the peer. */
export function headline(measured) {
  const compared = [...measured].filter(([, results]) => results.default && results.peer);
  if (compared.length === 0) return [];
  const worst = (figure, sign) => {
    const ratios = compared.map(([name, results]) => [
      name,
      ratio(results.default, results.peer, figure),
    ]);
    if (ratios.some(([, value]) => Number.isNaN(value))) return 'unknown, since a side failed';
    const [[name, value]] = ratios.sort((a, b) => sign * (a[1] - b[1]));
    return `${formatted(value, 2)} times the peer's (${name})`;
  };
  const packages = Object.entries(PEER_PACKAGES).map((entry) => entry.join(' '));
  return [
    [
      `The peer: ${packages.join(', ')}. Each ratio is taken within a round.`,
      "It asks Stripe for each checkout's line items; a stub on loopback answers at once, with none.",
      'Its lookup is one prepared query on an added index. That and the constant check no key.',
    ].join('\n'),
    [
      `The default role at its worst: events applied a second, ${worst('eventsPerSecond', 1)};`,
      `a webhook's p99, ${worst('p99Ms', -1)}.`,
    ].join('\n'),
  ];
}
