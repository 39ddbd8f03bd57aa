import {
  BadRequestException,
  Injectable,
  type CanActivate,
  type ExecutionContext,
} from '@nestjs/common';
import { ROUTE_ARGS_METADATA } from '@nestjs/common/constants.js';
import { RouteParamtypes } from '@nestjs/common/enums/route-paramtypes.enum.js';

function checksItsQuery(context: ExecutionContext): boolean {
  const route = [context.getClass(), context.getHandler().name] as const;
  const parameters = (Reflect.getMetadata(ROUTE_ARGS_METADATA, ...route) ?? {}) as object;
  return Object.keys(parameters).some((key) => key.startsWith(`${RouteParamtypes.QUERY}:`));
}

/**
 * Many actions take `?dryRun=true`. A route that reads no query would ignore it, and whoever tried
 * it there would carry the action out.
 */
@Injectable()
export class DryRunGuard implements CanActivate {
  canActivate(context: ExecutionContext): boolean {
    const { method, query } = context
      .switchToHttp()
      .getRequest<{ method: string; query: object }>();
    if (method !== 'GET' && 'dryRun' in query && !checksItsQuery(context))
      throw new BadRequestException('This route takes no dryRun in its URL, so nothing was done.');
    return true;
  }
}
