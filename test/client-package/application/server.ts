// A CommonJS application that guards the same routes with NestJS and with plain Express.
import { Controller, Get, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import type { NestExpressApplication } from '@nestjs/platform-express';
import express, { type Request } from 'express';
import { requireEntitlement } from 'ledgerhook-client';
import { LedgerhookClient, LedgerhookModule, RequiresEntitlement } from 'ledgerhook-client/nestjs';

const seats = (request: Request) => Number(request.query.seats);

@Controller('nest')
class Seats {
  @Get()
  @RequiresEntitlement('seats', seats)
  show() {
    return {};
  }
}

@Module({
  imports: [
    LedgerhookModule.forRoot({
      url: process.env.LEDGERHOOK_URL!,
      apiKey: process.env.LEDGERHOOK_API_KEY!,
      whenUnreachable: 'throw',
      timeoutMs: 30_000,
      cache: true,
      customer: (request: Request) => request.get('x-tenant'),
    }),
  ],
  controllers: [Seats],
})
class Root {}

export async function replies() {
  const app = await NestFactory.create<NestExpressApplication>(Root, { logger: false });
  const router = express.Router();
  router.get(
    '/express',
    requireEntitlement(app.get(LedgerhookClient), {
      feature: 'seats',
      quantity: seats,
      customer: (request: Request) => request.get('x-tenant'),
    }),
    (_request, response) => response.json({}),
  );
  await app.use(router).listen(0, '127.0.0.1');
  const found = { nest: [] as string[], express: [] as string[] };
  for (const [route, list] of Object.entries(found)) {
    for (const [tenant, wanted] of [
      ['acme', '5'],
      ['acme', '6'],
      ['other', '1'],
      ['', '1'],
      ['acme', 'many'],
    ]) {
      const url = `${await app.getUrl()}/${route}?seats=${wanted}`;
      const reply = await fetch(url, { headers: { 'x-tenant': tenant } });
      const { reason = '' } = (await reply.json()) as { reason?: string };
      list.push(`${reply.status} ${reason}`.trim());
    }
  }
  await app.close();
  return found;
}

export async function print() {
  console.log(JSON.stringify(await replies()));
}
