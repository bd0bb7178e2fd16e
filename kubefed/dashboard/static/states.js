import {element, number} from './dom.js';

// Gravest first. Each has its own sign, so that colour is never the only difference.
export const STATES = {
  Failed: {sign: '✕', tone: 'bad'},
  Unhealthy: {sign: '▼', tone: 'bad'},
  Conflict: {sign: '≠', tone: 'bad'},
  Stray: {sign: '?', tone: 'odd'},
  Kept: {sign: '■', tone: 'odd'},
  Pending: {sign: '…', tone: 'busy'},
  Progressing: {sign: '▲', tone: 'busy'},
  Removing: {sign: '−', tone: 'busy'},
  Paused: {sign: '‖', tone: 'idle'},
  Synced: {sign: '✓', tone: 'good'},
  NotSelected: {sign: '·', tone: 'none', words: 'Not selected'},
};

export const gravity = state => Object.keys(STATES).indexOf(state);
export const wordsFor = state => STATES[state].words ?? state;

// `label` is for where no words stand beside it.
export function mark({sign, tone}, label) {
  const meaning = label ? {role: 'img', 'aria-label': label, title: label} : {'aria-hidden': 'true'};
  return element('span', {class: `mark ${tone}`, ...meaning}, sign);
}

export const badge = (look, words) => element('span', {class: 'badge'}, mark(look), words);
export const stateBadge = state => badge(STATES[state], wordsFor(state));

export function healthOf(cluster) {
  if (cluster.paused) return {...STATES.Paused, words: cluster.ready ? 'Paused' : 'Paused, not ready'};
  return cluster.ready ? {...STATES.Synced, words: 'Ready'} : {...STATES.Failed, words: 'Not ready'};
}

export function countOf(copies = {}, ...tones) {
  return Object.entries(copies).reduce((sum, [state, count]) => sum + (tones.includes(STATES[state].tone) ? count : 0), 0);
}

// "2 failed · 40 synced"
export function tally(copies = {}) {
  const parts = Object.keys(STATES).filter(state => copies[state]).map(state =>
    element('span', {class: `count ${STATES[state].tone}`}, `${number(copies[state])} ${state.toLowerCase()}`));
  return parts.length ? parts : element('span', {class: 'count odd'}, 'none');
}
