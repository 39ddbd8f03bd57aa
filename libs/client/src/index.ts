export { LedgerhookClient, type ClientOptions } from './client.js';
export { InvalidMessage, RequestRefused, ServiceUnreachable } from './errors.js';
export type { WhenUnreachable } from './fallbacks.js';
export type * from './messages.js';
export type * from './replies.js';
export { verifyMessage, type MessageHeaders } from './verify-message.js';
