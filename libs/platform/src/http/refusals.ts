import { HttpException } from '@nestjs/common';
import { someOf } from '../text.js';

const CHOICES_NAMED = 10;

/** A refusal whose problem document has further members, which help the caller to answer it. */
export class DetailedRefusal extends HttpException {
  constructor(
    status: number,
    detail: string,
    readonly extensions: object,
  ) {
    super(detail, status);
  }
}

/** `rule` continues a sentence that starts with the field, as in "must be a list". */
export interface BrokenRule {
  /** Its path in the request, such as `items.0.name`. */
  field: string;
  rule: string;
}

/** A 400 whose problem document names each field in `errors`, so that a form can mark them. */
export class InvalidFields extends DetailedRefusal {
  constructor(...broken: BrokenRule[]) {
    const errors = broken.map(({ field, rule }) => ({ field, message: `This ${rule}.` }));
    super(400, broken.map(({ field, rule }) => `${field} ${rule}`).join('; '), { errors });
  }
}

/** A 409 whose problem document lists, as `choices`, the ids that the request could name instead. */
export class ChoiceNeeded extends DetailedRefusal {
  /** `advice` is the start of a sentence, which the choices end. */
  constructor(advice: string, choices: string[]) {
    super(409, `${advice}: ${someOf(choices, CHOICES_NAMED)}.`, { choices });
  }
}
