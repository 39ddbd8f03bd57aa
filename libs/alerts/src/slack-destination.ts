import { StartupError } from '@ledgerhook/platform';
import type { Settings } from '@ledgerhook/settings';
import type { Digest } from './digest.js';
import { slackPost } from './slack.js';
import { jsonRequest, callableUrl, type Destination, type Target } from '@ledgerhook/outbox';

type SlackSettings = Pick<Settings, 'role' | 'mode' | 'namedSecrets'>;

/** Identified by its variable's name, so that a new URL takes over the old one's pending deliveries. */
export function checkSlack(variable: string | undefined, settings: SlackSettings): Destination[] {
  if (variable === undefined) return [];
  return [
    {
      urlDigest: `slack:${variable}`,
      redactedUrl: 'Slack',
      secretEnv: variable,
      types: ['alert.digest'],
      target: settings.role === 'api' ? null : targetOf(variable, settings),
    },
  ];
}

function targetOf(variable: string, settings: SlackSettings): Target {
  const [url = '', ...others] = settings.namedSecrets(variable) ?? [];
  if (!/^https?:\/\//.test(url) || others.length > 0) {
    throw new StartupError(
      `${variable} must hold one URL, that of a Slack incoming webhook: alerts.slackUrlEnv names it.`,
    );
  }
  return {
    url: callableUrl(url, variable),
    requestFor: ({ dataJson }) =>
      jsonRequest(JSON.stringify(slackPost(JSON.parse(dataJson) as Digest, settings.mode))),
  };
}
