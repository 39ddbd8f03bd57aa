import { fastifyStatic } from '@fastify/static';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { packageFile } from './package-file.js';

const FOLDER = packageFile('dist/apps/console/');

const HEADERS = {
  'content-security-policy': [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
  ].join('; '),
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'same-origin',
};

/** The pages hold no data, so they need no key. The browser finds the page for each path. */
export async function consolePages(fastify: FastifyInstance): Promise<void> {
  fastify.addHook('onRequest', (_request, reply, done) => {
    reply.headers(HEADERS);
    done();
  });
  // An asset's name holds a digest of its content.
  await fastify.register(fastifyStatic, {
    root: `${FOLDER}assets`,
    prefix: '/console/assets/',
    immutable: true,
    maxAge: '1y',
  });
  const page = (_: FastifyRequest, reply: FastifyReply): FastifyReply =>
    reply.sendFile('index.html', FOLDER, { immutable: false, maxAge: 0 });
  fastify.get('/console', page);
  fastify.get('/console/*', page);
  fastify.get('/', (_, reply) => reply.redirect('/console'));
}
