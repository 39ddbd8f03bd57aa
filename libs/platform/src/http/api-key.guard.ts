import { hash, timingSafeEqual } from 'node:crypto';
import {
  ForbiddenException,
  Injectable,
  UnauthorizedException,
  type CanActivate,
  type ExecutionContext,
} from '@nestjs/common';
import { Reflector } from '@nestjs/core';
import type { FastifyRequest } from 'fastify';
import { Settings } from '../settings/settings.js';

/** Who may call a controller besides the holder of an admin key. Without it, nobody may. */
export const OpenTo = Reflector.createDecorator<'anyone' | 'application'>();

// Digests are all of one length, which the comparison in constant time needs.
function digest(key: string): Buffer {
  return hash('sha256', key, 'buffer');
}

@Injectable()
export class ApiKeyGuard implements CanActivate {
  private readonly appKeys: Buffer[];
  private readonly adminKeys: Buffer[];

  constructor(
    settings: Settings,
    private readonly reflector: Reflector,
  ) {
    this.appKeys = settings.appKeys.map(digest);
    this.adminKeys = settings.adminKeys.map(digest);
  }

  canActivate(context: ExecutionContext): boolean {
    const audience = this.reflector.get(OpenTo, context.getClass());
    if (audience === 'anyone') return true;

    const { authorization = '' } = context.switchToHttp().getRequest<FastifyRequest>().headers;
    const presented = digest(/^Bearer +(\S+)$/i.exec(authorization)?.[1] ?? '');
    const matches = (key: Buffer): boolean => timingSafeEqual(key, presented);
    if (this.adminKeys.some(matches)) return true;
    if (!this.appKeys.some(matches)) {
      throw new UnauthorizedException('Send a valid API key as "Authorization: Bearer KEY".');
    }
    if (audience !== 'application') throw new ForbiddenException('This route needs the admin key.');
    return true;
  }
}
