/** What the builtin agent reads from stdin, as JSON. */
export interface Job {
  prompt: string;
  model: string;
  url: string;
  key: string;
  skillFolders: string[];
  instructionFiles: string[];
  tools: boolean;
  system?: string;
  effort?: string;
  maxTokens?: number;
  temperature?: number;
}
