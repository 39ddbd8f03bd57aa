import type { LoggerService } from '@nestjs/common';
import { pino, type Logger } from 'pino';
import { errorText } from './text.js';

const REPEAT_AFTER_MS = 30_000;

type Fields = Record<string, unknown>;

/** JSON lines on standard output. */
export class Log {
  /** Lets a hot path skip building the fields. */
  readonly isDebugging: boolean;
  private readonly logger: Logger;
  private readonly warnedAt = new Map<string, number>();

  constructor(level: string) {
    this.logger = pino({
      level,
      base: null,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (name) => ({ level: name }) },
    });
    this.isDebugging = this.logger.isLevelEnabled('debug');
  }

  debug(message: string, fields: Fields = {}): void {
    this.logger.debug(fields, message);
  }

  info(message: string, fields: Fields = {}): void {
    this.logger.info(fields, message);
  }

  warn(message: string, fields: Fields = {}): void {
    this.logger.warn(fields, message);
  }

  /** For what can happen many times a second. `message` must be one of a fixed few. */
  warnSparingly(message: string, fields: Fields = {}): void {
    const now = performance.now();
    if (now - (this.warnedAt.get(message) ?? -Infinity) < REPEAT_AFTER_MS) return;
    this.warnedAt.set(message, now);
    this.warn(message, fields);
  }

  error(message: string, error: unknown, fields: Fields = {}): void {
    const stack = error instanceof Error ? error.stack : undefined;
    this.logger.error({ ...fields, error: errorText(error), stack }, message);
  }

  forNest(): LoggerService {
    return {
      log: (message: unknown) => this.logger.debug(errorText(message)),
      warn: (message: unknown) => this.warn(errorText(message)),
      error: (message: unknown) => this.error('Nest reported an error', message),
    };
  }
}
