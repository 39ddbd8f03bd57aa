import { paginate } from './pagination.js';
import type { Route } from './reads.js';

export interface WebhookEndpoint {
  url: string;
  events: readonly string[];
  disabled?: boolean;
}

export function listWebhookEndpoints(endpoints: readonly WebhookEndpoint[]): Route {
  return ({ query, url, view, state }) =>
    paginate(query, {
      url,
      all: endpoints.map((endpoint, index) => ({ ...endpoint, id: `we_${index + 1}` })).reverse(),
      render: (endpoint) => ({
        id: endpoint.id,
        object: 'webhook_endpoint',
        api_version: state.webhookView.version,
        application: null,
        created: state.now,
        description: null,
        enabled_events: endpoint.events,
        livemode: view.livemode,
        metadata: {},
        status: endpoint.disabled ? 'disabled' : 'enabled',
        url: endpoint.url,
      }),
    });
}
