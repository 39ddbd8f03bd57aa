// An application with one guarded route. Plain JavaScript has no decorators, so they are called.
import { Controller, Get, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import {
  LedgerhookModule,
  RequiresEntitlement,
} from '../../../dist/libs/client/src/nestjs/index.js';

class Reports {
  read() {
    return { served: true };
  }
}
Reflect.decorate(
  [Get(':customer')],
  Reports.prototype,
  'read',
  Object.getOwnPropertyDescriptor(Reports.prototype, 'read'),
);
Reflect.decorate([Controller('reports'), RequiresEntitlement('sso')], Reports);

const ledgerhook = LedgerhookModule.forRoot({
  url: process.env.LEDGERHOOK_URL,
  apiKey: process.env.APP_API_KEY,
  whenUnreachable: 'throw',
  timeoutMs: 10_000,
  customer: (request) => request.params.customer,
});
class Application {}
Reflect.decorate([Module({ controllers: [Reports], imports: [ledgerhook] })], Application);

const app = await NestFactory.create(Application, new FastifyAdapter(), { logger: ['error'] });
await app.listen(0, '127.0.0.1');
console.log(`Listening on ${await app.getUrl()}.`);
