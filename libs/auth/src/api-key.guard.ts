import {
  applyDecorators,
  createParamDecorator,
  ForbiddenException,
  Injectable,
  SetMetadata,
  UnauthorizedException,
  type CanActivate,
  type ExecutionContext,
  type Type,
} from '@nestjs/common';
import { Reflector } from '@nestjs/core';
import { ApiSecurity } from '@nestjs/swagger';
import type { FastifyRequest } from 'fastify';
import { ApiKeys, type Caller } from './api-keys.js';
import { ConsoleSessions, sessionIn } from './console-sessions.js';
import { audiencesFor, isAmong, whoMay, type Audience, type CallerRole } from './roles.js';

const AUDIENCES = 'audiences';

/**
 * Who else may call a route, or every route of a controller. An admin may call everything, and
 * every operator may call a GET. So a route that changes something is for admins until it is marked.
 */
export function OpenTo(...audiences: Audience[]): ClassDecorator & MethodDecorator {
  return applyDecorators(SetMetadata(AUDIENCES, audiences), ApiSecurity('bearer', audiences));
}

type Request = FastifyRequest & { caller?: Caller };

function callerIn(context: ExecutionContext): Caller {
  return context.switchToHttp().getRequest<Request>().caller!;
}

/** The name of whoever makes the request, for the audit log. */
export const Operator = createParamDecorator(
  (_: unknown, context: ExecutionContext): string => callerIn(context).operator,
);

/** The role of whoever makes the request. */
export const RoleOfCaller = createParamDecorator(
  (_: unknown, context: ExecutionContext): CallerRole => callerIn(context).role,
);

/** A route calls this itself only where its body decides who may call it. */
export function requireRole(role: CallerRole, audiences: readonly Audience[]): void {
  if (!isAmong(role, audiences)) throw new ForbiddenException(whoMay(audiences));
}

@Injectable()
export class ApiKeyGuard implements CanActivate {
  constructor(
    private readonly keys: ApiKeys,
    private readonly sessions: ConsoleSessions,
    private readonly reflector: Reflector,
  ) {}

  canActivate(context: ExecutionContext): boolean | Promise<boolean> {
    const audiences = this.audiencesOf(context.getClass(), context.getHandler());
    return this.admit(context.switchToHttp().getRequest(), audiences)?.then(() => true) ?? true;
  }

  audiencesOf(controller: Type, handler: Function): Audience[] {
    return this.reflector.getAllAndMerge<Audience[]>(AUDIENCES, [controller, handler]);
  }

  /** Throws to refuse. Only a console session has to be waited for. */
  admit(request: Request, audiences: Audience[]): Promise<void> | undefined {
    if (audiences.includes('anyone')) return;
    const { authorization } = request.headers;
    const session = authorization === undefined && sessionIn(request);
    if (session) {
      return this.sessions.holderOf(session).then((caller) => letIn(request, caller, audiences));
    }
    const caller = this.keys.bearerOf(authorization);
    if (!caller) {
      throw new UnauthorizedException('Send a valid API key as "Authorization: Bearer KEY".');
    }
    letIn(request, caller, audiences);
  }
}

function letIn(request: Request, caller: Caller, audiences: Audience[]): void {
  requireRole(caller.role, audiencesFor(request.method, audiences));
  request.caller = caller;
}
